package imports

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/collection"
	"turbod/protocol"
	"turbod/test/harness"
)

// A box is a sandbox whose daemons stay until the test ends, with libraries installed in "site".
type box struct {
	*harness.Sandbox
	t *testing.T
}

func newBox(t *testing.T) box {
	b := box{harness.NewSandbox(t), t}
	b.Setenv("TURBO_TTL", "10m")
	b.Setenv("PYTHONPATH", b.Path("site"))
	b.Write("site/.keep", "")
	return b
}

// A place is where the code under test lives.
type place string

const (
	helper  place = "helper"
	library place = "library"
)

func eachPlace(t *testing.T, test func(*testing.T, place)) {
	t.Parallel()
	for _, p := range []place{helper, library} {
		t.Run(string(p), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// counted is the start of a source whose imports box.imports counts.
func (b box) counted(name string) string {
	return "import os\n" + b.CountImport(name)
}

func (b box) imports(name string) int { return b.Imports(name) }

// A call runs a tiny module that needs nothing of Ansible.
type call struct {
	name   string            // Of the module; by default "probe".
	top    string            // The start of the module, with its imports.
	code   string            // What it then runs. This is an argument, and no part of its payload.
	files  map[string]string // Beside the module, or by their whole names if they start with "ansible/".
	env    []string          // Changes, as for Sandbox.Environ.
	dir    string
	python string
	via    []string // A command that goes before the interpreter.
	stock  bool
}

// importing returns a call that prints the variable "value" of source.
func (b box) importing(p place, name, source string) call {
	c := call{name: "uses_" + name, code: "print(source.value)"}
	if source = b.counted(name) + source + "\n"; p == helper {
		c.top, c.files = "from . import "+name+" as source", map[string]string{name + ".py": source}
	} else {
		c.top = "import " + name + " as source"
		b.Write("site/"+name+".py", source)
	}
	return c
}

func (c call) with(env ...string) call {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c call) running(code string) call {
	c.code = code
	return c
}

func (c call) cold() call {
	c.stock = true
	return c
}

func (b box) payload(c call) []byte {
	const dir = "ansible_collections/acme/demo/plugins/modules"
	name := cmp.Or(c.name, "probe")
	files := map[string]string{
		"ansible/__init__.py": "", "ansible/module_utils/__init__.py": "", "ansible/module_utils/basic.py": "",
		dir + "/" + name + ".py": "import json, os, sys\nfrom ansible.module_utils import basic\n" + c.top +
			"\nexec(json.loads(basic._ANSIBLE_ARGS)['code'])\nsys.exit(0)\n",
	}
	for parts, n := strings.Split(dir, "/"), 1; n <= len(parts); n++ {
		files[strings.Join(parts[:n], "/")+"/__init__.py"] = ""
	}
	for name, source := range c.files {
		if !strings.HasPrefix(name, "ansible/") {
			name = dir + "/" + name
		}
		files[name] = source
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := writer.Create(name)
		require.NoError(b.t, err)
		_, err = file.Write([]byte(files[name]))
		require.NoError(b.t, err)
	}
	require.NoError(b.t, writer.Close())
	params, err := json.Marshal(harness.Args{"code": c.code})
	require.NoError(b.t, err)
	return collection.Wrap(strings.ReplaceAll(dir, "/", ".")+"."+name, archive.Bytes(), string(params))
}

func (b box) command(c call) *exec.Cmd {
	python := cmp.Or(c.python, harness.Env(b.t, cmp.Or(os.Getenv("IMPORTS_ENV"), "new")).Python)
	program := harness.Client(b.t)
	if c.stock {
		program = python
	}
	argv := append(slices.Clone(c.via), program)
	cmd := b.Command(argv[0], argv[1:]...)
	cmd.Env = b.Environ(append([]string{"TURBO_PYTHON=" + python, "TURBO_STRICT=1"}, c.env...)...)
	cmd.Dir, cmd.Stdin = b.Path(c.dir), bytes.NewReader(b.payload(c))
	return cmd
}

// printed runs a call that must succeed, and returns what it printed.
func (b box) printed(c call) string {
	b.t.Helper()
	out := b.Run(b.command(c))
	require.Zero(b.t, out.Exit, out)
	return strings.TrimSpace(out.Stdout)
}

// likeStock runs a call warm and cold, and returns what both printed.
func (b box) likeStock(c call) string {
	b.t.Helper()
	warm := b.printed(c)
	require.Equal(b.t, b.printed(c.cold()), warm)
	return warm
}

func (b box) shell(script string) {
	b.t.Helper()
	out := b.Run(b.Command("sh", "-ec", script))
	require.Zero(b.t, out.Exit, out)
}

func (b box) inspect(collection string) (status protocol.Status) {
	b.t.Helper()
	out := b.Turbod("inspect", "--json", collection)
	require.NoError(b.t, json.Unmarshal([]byte(out.Stdout), &status), out)
	return status
}

// count returns how many of the acme.demo daemon's processes have a role.
func (b box) count(role string) (n int) {
	for _, process := range b.inspect("acme.demo").Processes {
		if process.Role == role {
			n++
		}
	}
	return n
}

// losses returns the reasons of the degraded events that have a code.
func (b box) losses(code string) (reasons []string) {
	for _, event := range b.Events(protocol.EventDegraded) {
		if event.Code == code {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}
