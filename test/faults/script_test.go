package faults

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"turbod/collection"
	"turbod/test/harness"
)

const scriptModule = `
import fcntl, json, os, sys, time
from ansible.module_utils import basic
from . import helper

def mark(name, word=None):
    with open(name, "a") as file:
        file.write("%s\n" % (os.getpid() if word is None else word))

def gate(name):
    with open(name) as file:
        fcntl.flock(file, fcntl.LOCK_SH)

exec(json.loads(basic._ANSIBLE_ARGS)["ANSIBLE_MODULE_ARGS"]["code"])
sys.exit(0)
`

// held marks "held" with its pid, waits at "gate", and prints "through".
const held = `mark("held"); gate("gate"); print("through")`

// A script is a call of a tiny module that runs Python code. It needs nothing of Ansible.
type script struct {
	code       string
	helper     string   // The source of a helper that the module imports first.
	collection string   // By default acme.demo.
	env        []string // Changes, as for Sandbox.Environ.
	python     string
	via        []string // A command that goes before the interpreter, such as "nice".
	stock      bool
}

func (b box) scriptPayload(s script) []byte {
	pkg := "ansible_collections." + cmp.Or(s.collection, "acme.demo") + ".plugins.modules"
	dir := strings.ReplaceAll(pkg, ".", "/")
	files := map[string]string{
		"ansible/__init__.py": "", "ansible/module_utils/__init__.py": "", "ansible/module_utils/basic.py": "",
		dir + "/script.py": scriptModule, dir + "/helper.py": s.helper, dir + "/late.py": `word = "late"`,
	}
	for parts, n := strings.Split(dir, "/"), 1; n <= len(parts); n++ {
		files[strings.Join(parts[:n], "/")+"/__init__.py"] = ""
	}
	params, err := json.Marshal(harness.Args{"ANSIBLE_MODULE_ARGS": harness.Args{"code": s.code}})
	require.NoError(b.t, err)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		b.store(writer, name, files[name])
	}
	require.NoError(b.t, writer.Close())
	return collection.Wrap(pkg+".script", archive.Bytes(), string(params))
}

func (b box) store(writer *zip.Writer, name, content string) {
	file, err := writer.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	require.NoError(b.t, err)
	_, err = file.Write([]byte(content))
	require.NoError(b.t, err)
}

// client prepares a run of the client, or of the real Python if s is stock.
func (b box) client(s script, args ...string) *exec.Cmd {
	python := cmp.Or(s.python, harness.Env(b.t, "new").Python)
	program := harness.Client(b.t)
	if s.stock {
		program = python
	}
	argv := slices.Concat(s.via, []string{program}, args)
	cmd := b.Command(argv[0], argv[1:]...)
	cmd.Env = b.Environ(append([]string{"TURBO_PYTHON=" + python, "TURBO_STRICT=1"}, s.env...)...)
	return cmd
}

func (b box) command(s script) *exec.Cmd {
	cmd := b.client(s)
	cmd.Stdin = bytes.NewReader(b.scriptPayload(s))
	return cmd
}

func (b box) start(s script) *harness.Process { return b.Start(b.command(s)) }

func (b box) run(s script) harness.Output { return b.start(s).Wait() }

// printed runs a script that must succeed, and returns what it printed.
func (b box) printed(s script) string {
	b.t.Helper()
	return b.succeeded(b.run(s))
}

func (b box) succeeded(out harness.Output) string {
	b.t.Helper()
	require.Zero(b.t, out.Exit, out)
	return strings.TrimSpace(out.Stdout)
}

// hold starts a call that runs until finish is called, which checks that it succeeds.
func (b box) hold(env ...string) (finish func()) {
	b.t.Helper()
	open := b.gate("gate")
	call := b.start(script{code: held, env: env})
	b.awaitPIDs("held", 1)
	return func() {
		b.t.Helper()
		require.False(b.t, ended(call), "the long call ended early: %s", call.Stderr())
		open()
		require.Equal(b.t, "through", b.succeeded(call.Wait()))
		require.Len(b.t, b.marks("held"), 1, "runs of the long call")
	}
}

// lenient lets a call go cold.
func (s script) lenient() script {
	s.env = append(slices.Clone(s.env), "TURBO_STRICT=0")
	return s
}

func (s script) asStock() script {
	s.stock = true
	return s
}

// afterPython is a "via" that runs Python statements, and then becomes the rest of its command.
func (b box) afterPython(code string) []string {
	return []string{harness.Env(b.t, "new").Python, "-Sc", "import os, sys\n" + code + "\nos.execv(sys.argv[1], sys.argv[1:])"}
}
