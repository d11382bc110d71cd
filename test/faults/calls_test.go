package faults

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// These are the cases of results and state that no playbook can bring about.

func (c cell) call(t *testing.T, module harness.Module, args harness.Args) harness.Call {
	return harness.Call{Payload: harness.Env(t, c.env).Payload(t, module), Stdin: c.pipelining, Args: args}
}

// command runs a payload as the cell's Ansible would.
func (c cell) command(b box, s script, payload string) *exec.Cmd {
	if !c.pipelining {
		return b.client(s, b.Write("AnsiballZ_probe.py", payload))
	}
	cmd := b.client(s)
	cmd.Stdin = strings.NewReader(payload)
	return cmd
}

func TestTwentyMegabytesThroughSlowNonBlockingPipes(t *testing.T) { slowPipes(t, defaultCell) }

func slowPipes(t *testing.T, c cell) {
	t.Parallel()
	b := newBox(t)
	value := strings.Repeat("0123456789abcdef", 20<<20/16)
	// Not exit_json, which would spend seconds on looking for secrets.
	call := c.call(t, libraryProbe, harness.Args{"value": "PLACEHOLDER", "code": `print(module.params["value"].upper()); sys.exit(0)`})
	payload := strings.Replace(call.Payload.Text(call.Args), "PLACEHOLDER", value, 1)
	run := func(s script) []byte {
		s.python = call.Payload.Env.Python
		cmd := c.command(b, s, payload)
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		defer reader.Close()
		cmd.Stdout = writer
		process := b.Start(cmd)
		require.NoError(t, writer.Close())
		var got bytes.Buffer
		for err == nil {
			_, err = io.CopyN(&got, reader, 4<<20)
			time.Sleep(100 * time.Millisecond)
		}
		b.succeeded(process.Wait())
		return got.Bytes()
	}
	warm := run(script{via: b.afterPython("os.set_blocking(0, False)")})
	assert.Equal(t, len(value)+1, len(warm))
	assert.True(t, bytes.Equal(run(script{stock: true}), warm), "the output differs from stock")
}

// assertSecretIsNowhere searches these directories, command lines and what ops commands print.
func (b box) assertSecretIsNowhere(dirs ...string) {
	b.t.Helper()
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			assert.NotContains(b.t, path, secret)
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path) // It may just have gone.
				assert.False(b.t, bytes.Contains(content, []byte(secret)), "%s holds the secret", path)
			}
			return nil
		})
	}
	for _, p := range b.Processes() {
		assert.NotContains(b.t, strings.Join(p.Args, " "), secret)
		if p.IsDaemon() {
			assert.NotContains(b.t, strings.Join(p.Environ, " "), secret)
		}
	}
	for _, daemon := range b.List() {
		for _, args := range []string{"list --json", "inspect --json " + daemon.Collection, "logs " + daemon.Collection} {
			assert.NotContains(b.t, b.succeeded(b.Turbod(strings.Fields(args)...)), secret, args)
		}
	}
}

func TestSecretsReachNoLogStatusCommandLineOrFile(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		open := b.gate("gate")
		b.Setenv("API_TOKEN", secret)
		call := defaultCell.call(t, libraryProbe, harness.Args{"token": secret, "code": noCoreFile + `
print(module.params["token"], flush=True)
print(os.environ["API_TOKEN"], file=sys.stderr, flush=True)
os.system("echo $$ >held; flock -s gate true")
os.abort()`})
		running := b.StartCall(call)
		b.awaitPIDs("held", 1)
		b.assertSecretIsNowhere(b.Dir)
		open()
		assert.Equal(t, syscall.SIGABRT, running.Wait().Signal)
		assert.Len(t, b.reasons(protocol.EventCrash), 1)

		for _, helper := range []string{`raise ValueError(os.environ["API_TOKEN"])`, `os.write(2, os.environb[b"API_TOKEN"]); os._exit(1)`} {
			assert.Contains(t, b.run(script{helper: "import os\n" + helper}.lenient()).Stderr, secret)
		}
		b.assertSecretIsNowhere(b.Dir)
	})
}

// edited returns a payload as Ansible would have built it after a replacement in one of its files.
func (b box) edited(payload, name, from, to string) string {
	encoded := payload[strings.Index(payload, "UEsDB"):] // How every zip starts.
	encoded = encoded[:strings.IndexAny(encoded, `'"`)]
	data, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(b.t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(b.t, err)
	var rebuilt bytes.Buffer
	writer := zip.NewWriter(&rebuilt)
	for _, file := range archive.File {
		if filepath.Base(file.Name) != name {
			require.NoError(b.t, writer.Copy(file))
			continue
		}
		content, err := fs.ReadFile(archive, file.Name)
		require.NoError(b.t, err)
		b.store(writer, file.Name, strings.Replace(string(content), from, to, 1))
	}
	require.NoError(b.t, writer.Close())
	return strings.Replace(payload, encoded, base64.StdEncoding.EncodeToString(rebuilt.Bytes()), 1)
}

func TestEachCallRunsItsOwnCode(t *testing.T) { ownCode(t, defaultCell) }

// ownCode edits payloads, because one run of Ansible builds each module only once. To the daemon, two
// versions of a collection or two library/ modules with one name are just such edits.
func ownCode(t *testing.T, c cell) {
	t.Parallel()
	b := newBox(t)
	args := harness.Args{"code": `result.update(saw=" ".join([result.pop("edit", "plain"), helper.word, sys.modules["ansible"].__version__]))`}
	type variant struct{ payload, saw string }
	var variants []variant
	env := harness.Env(t, c.env)
	for _, module := range []harness.Module{libraryProbe, collectionProbe} {
		text := env.Payload(t, module).Text(args)
		variants = append(variants,
			variant{text, fmt.Sprintf("plain first 2.%d.", env.Core)},
			variant{b.edited(text, "probe.py", "result = {}", `result = {"edit": "edited"}`), "edited first"},
			variant{b.edited(text, "helper.py", "first", "other"), "plain other"})
	}
	other := harness.Env(t, map[string]string{"old": "new", "new": "old"}[c.env])
	variants = append(variants, variant{other.Payload(t, libraryProbe).Text(args), fmt.Sprintf("plain first 2.%d.", other.Core)})

	run := func(v variant, s script) harness.Output {
		s.python = harness.Env(t, "old").Python // Both releases run on it.
		return b.Run(c.command(b, s, v.payload))
	}
	var stock []harness.Output
	for _, v := range variants {
		stock = append(stock, run(v, script{stock: true}))
		require.Contains(t, stock[len(stock)-1].Stdout, v.saw)
	}
	for _, mode := range []string{"fork", "resident"} {
		for i, v := range variants {
			assert.Empty(t, harness.DiffCalls(stock[i], run(v, script{env: []string{"TURBO_MODE=" + mode}})), "%s: %s", mode, v.saw)
		}
	}
	assert.Equal(t, 2*len(variants), b.warmCalls())
}

func TestFilesOfACachedClientStayUntilTheWorkerEnds(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Write("site/sdk.py", `
import atexit, functools, os, tempfile
@functools.lru_cache
def certificate():
    path = tempfile.mkstemp()[1]
    atexit.register(os.remove, path)
    return path
`)
	call := script{
		helper: "import sdk", code: "print(helper.sdk.certificate())",
		env: []string{"TURBO_MODE=resident", "PYTHONPATH=" + b.Path("site")},
	}
	path := b.printed(call)
	assert.Equal(t, path, b.printed(call))
	assert.FileExists(t, path)
	b.succeeded(b.Turbod("stop", "--all"))
	b.WaitGone()
	assert.NoFileExists(t, path)
}

func TestAModuleMayAskForASessionOrAGroupOfItsOwn(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for _, ask := range []string{"os.setsid()", "os.setpgrp()", "os.setpgid(0, os.getpid())"} {
		s := script{code: ask + `
import subprocess
print(os.getpgrp() == os.getpid(), subprocess.check_output(["sh", "-c", "test $(cut -d' ' -f6 /proc/$$/stat) = $$; echo $?"], preexec_fn=os.setsid))`}
		s.via = []string{"sh", "-c", `"$@"; exit`, "sh"} // as under Ansible, it leads nothing yet
		assert.Equal(t, b.printed(s.asStock()), b.printed(s), ask)
	}
}

func TestSiblingForksDrawDifferentNumbers(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	// A generator that a helper made at import is seeded once for each cold call.
	call := script{helper: "import random, ssl, tempfile, uuid\nown = random.Random()", code: `
import random, ssl, tempfile, uuid
print(random.random(), uuid.uuid4(), tempfile.mktemp(), ssl.RAND_bytes(8).hex(), helper.own.random())`}
	var drawn []string
	for range 4 {
		drawn = append(drawn, strings.Fields(b.printed(call))...)
	}
	assert.Equal(t, 4*5, distinct(drawn), drawn)
}

func TestChangingTokensLeaveEverythingFlat(t *testing.T) { staysFlat(t, 75) }

// staysFlat gives each call a token of its own. A fifth of the calls are a real module in a resident
// worker, and some have their token in the environment, which takes a new base each time.
func staysFlat(t *testing.T, count int) {
	t.Parallel()
	b := newBox(t)
	resident := defaultCell.call(t, collectionProbe, harness.Args{"token": "PLACEHOLDER", "code": "module.tmpdir"})
	payload := resident.Payload.Text(resident.Args)
	call := func(i int) {
		token := fmt.Sprintf("token-%d-%s", i, strings.Repeat("x", 4000))
		switch {
		case i%5 == 0:
			mode := script{env: []string{"TURBO_MODE=resident"}}
			b.succeeded(b.Run(defaultCell.command(b, mode, strings.Replace(payload, "PLACEHOLDER", token[:40], 1))))
		case i%(count/5) == 1 || i < 10:
			b.printed(script{env: []string{"API_TOKEN=" + token}})
		default:
			b.printed(script{code: "# " + token})
		}
	}
	measure := func() (use [4]int64) {
		for _, p := range b.Processes() {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID))
			use[0], use[1] = use[0]+1, use[1]+int64(len(open))
		}
		_ = filepath.WalkDir(b.Dir, func(string, fs.DirEntry, error) error { use[2]++; return nil })
		use[3] = b.daemon().RSSBytes
		return use
	}
	var early [4]int64
	for i := range count {
		if i == count/3 {
			early = measure()
		}
		call(i)
	}
	// Retired processes take a moment to go.
	var late [4]int64
	defer func() { t.Logf("processes, descriptors, files and bytes went from %v to %v", early, late) }()
	b.WaitFor("use to be flat", func() bool {
		late = measure()
		return late[0] <= early[0]+2 && late[1] <= early[1]+20 && late[2] <= early[2]+10 && late[3] <= early[3]*11/10
	})
	assert.Empty(t, b.Zombies())
	assert.Equal(t, count, b.daemon().Calls)
}
