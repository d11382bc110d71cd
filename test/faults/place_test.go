package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestAwkwardPaths(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 150) + "." + strings.Repeat("c", 150)
	for name, c := range map[string]struct{ dir, collection string }{
		"missing directory": {"a/b/c", "acme.demo"},
		"long directory":    {strings.Repeat("d", 150), "acme.demo"},
		"long collection":   {"run", long},
		"odd characters":    {"it's a [dir] é*:%s", "acme.demo"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			dir := b.Dir + "/" + c.dir
			b.Setenv("TURBO_RUNTIME_DIR", dir)
			for range 2 {
				assert.Equal(t, "ok", b.printed(script{code: `print("ok")`, collection: c.collection}))
			}
			daemon := b.daemon()
			assert.Equal(t, c.collection, daemon.Collection)
			assert.Equal(t, 2, daemon.Calls)
			info, err := os.Stat(dir)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
			b.succeeded(b.Turbod("stop", c.collection))
			b.WaitGone()
			assert.NoFileExists(t, daemon.Socket)
		})
	}
}

func TestSpacesInEveryPath(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	python := b.virtualenv("my venv", "1")
	payload := b.Write("my tasks/the payload.py", string(b.scriptPayload(script{code: `print(sys.executable, os.getcwd())`})))
	b.succeeded(b.Run(b.Command("cp", harness.Client(t), harness.Turbod(t), filepath.Dir(python))))
	cmd := b.Command(filepath.Dir(python)+"/turbo-client", payload)
	cmd.Dir, cmd.Env = filepath.Dir(payload), b.Environ("TURBO_STRICT=1", "TMPDIR="+filepath.Dir(payload))
	assert.Equal(t, python+" "+cmd.Dir, b.succeeded(b.Run(cmd)), "the default is the python3 beside the client")
}

// refusesDirectory checks that calls go cold, say why, and leave the directory empty.
func (b box) refusesDirectory(dir, reason string) {
	b.t.Helper()
	call := script{code: `mark("ran")`, env: []string{"TURBO_RUNTIME_DIR=" + dir}}
	message := b.run(call).JSON(b.t)["msg"]
	assert.Contains(b.t, message, reason)
	assert.Contains(b.t, message, filepath.Clean(dir))
	b.printed(call.lenient())
	assert.Len(b.t, b.marks("ran"), 1)
	assert.Empty(b.t, b.Daemons())
	entries, err := os.ReadDir(dir)
	require.NoError(b.t, err)
	assert.Empty(b.t, entries)
}

func TestUnsafeRuntimeDirectory(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", "/"} {
		b := newBox(t)
		require.NoError(t, os.Symlink(b.RuntimeDir, b.Dir+"/link"))
		b.refusesDirectory(b.Dir+"/link"+suffix, "symlink")
	}
	for _, mode := range []os.FileMode{0o770, 0o707 | os.ModeSticky} {
		b := newBox(t)
		require.NoError(t, os.Chmod(b.RuntimeDir, mode))
		b.refusesDirectory(b.RuntimeDir, "writable by others")
	}
}

// virtualenv makes one whose library "sdk" has this version, and returns its Python.
func (b box) virtualenv(name, version string) string {
	b.succeeded(b.Run(b.Command(harness.Env(b.t, "new").Python, "-m", "venv", "--without-pip", b.Path(name))))
	site, err := filepath.Glob(b.Path(name) + "/lib/*/site-packages")
	require.NoError(b.t, err)
	b.Write(site[0]+"/sdk.py", fmt.Sprintf("version = %q\n", version))
	return b.Path(name) + "/bin/python3"
}

func TestEachVirtualenvGetsItsOwnSDK(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	pythons := map[string]string{"1": b.virtualenv("one", "1"), "2": b.virtualenv("two", "2")}
	for _, mode := range []string{"fork", "resident", "resident"} {
		for version, python := range pythons {
			assert.Equal(t, version+" "+python, b.printed(script{
				python: python, env: []string{"TURBO_MODE=" + mode},
				helper: "import sdk", code: `print(helper.sdk.version, sys.executable)`,
			}))
		}
	}
	assert.Equal(t, 6, b.daemon().Calls)
}

// TestAsyncAndOldStyleModules has the cases that only Ansible can make.
func TestAnythingElseGoesToTheRealPython(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	plain := "import sys\nprint(sys.executable, sys.argv, repr(sys.stdin.read()))\nsys.exit(5)\n"
	b.Write("plain.py", plain)
	payload := b.Write("debug/AnsiballZ_probe.py", harness.Env(t, "new").Payload(t, libraryProbe).Text(nil))
	for _, c := range []struct {
		args        []string
		stdin, want string
	}{
		{[]string{"-c", plain, "x"}, "input", "'input'"},
		{[]string{"--version"}, "", "Python 3"},
		{[]string{"plain.py"}, "input", "'input'"},
		{[]string{"plain.py", "two words", ""}, "", "'two words', ''"},
		{[]string{"missing.py"}, "", "No such file"},
		{nil, plain, "['']"},
		{nil, "#" + strings.Repeat("x", 2<<20) + "\n" + plain, "['']"},
		{[]string{"-"}, plain, "['-']"},
		{[]string{payload, "explode"}, "", "debug_dir"},
	} {
		run := func(s script) harness.Output {
			cmd := b.client(s, c.args...)
			cmd.Stdin = strings.NewReader(c.stdin)
			return b.Run(cmd)
		}
		// Settings are for modules, so a bad one must not matter here.
		through := run(script{env: []string{"TURBO_TTL=soon"}})
		assert.Contains(t, through.Stdout+through.Stderr, c.want)
		assert.Empty(t, harness.DiffCalls(run(script{stock: true}), through), c.args)
	}
	assert.Empty(t, b.glob("*"))
}

func TestBadPython(t *testing.T) {
	t.Parallel()
	client := harness.Client(t)
	for name, python := range map[string]func(box) string{
		"missing":     func(b box) string { return b.Path("absent") },
		"not on PATH": func(box) string { return "python-absent" },
		"a directory": func(b box) string { return b.Work },
		"the client":  func(box) string { return client },
		"a link to the client": func(b box) string {
			require.NoError(b.t, os.Symlink(client, b.Path("python3")))
			return b.Path("python3")
		},
		"a copy of the client": func(b box) string {
			b.succeeded(b.Run(b.Command("cp", client, "python3")))
			return b.Path("python3")
		},
		"a script around the client": func(b box) string { return b.Write("python3", "#!/bin/sh\nexec "+client+" \"$@\"\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			call := script{python: python(b), code: `mark("ran")`}.lenient()
			task := b.run(call)
			assert.NotZero(t, task.Exit)
			assert.Contains(t, task.JSON(t)["msg"], "TURBO_PYTHON")
			other := b.Run(b.client(call, "--version"))
			assert.NotZero(t, other.Exit)
			assert.Contains(t, other.Stderr, "TURBO_PYTHON")
			assert.Empty(t, b.marks("ran"))
		})
	}
}
