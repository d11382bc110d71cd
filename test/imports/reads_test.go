package imports

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

func TestAnImportIsRepeatedWhenAPathThatItAskedAboutChanges(t *testing.T) {
	// Each runs with a directory of its own as D.
	rows := []struct{ name, setup, value, change string }{
		{"exists", "", `os.path.exists(D + "/a/b/f")`, "mkdir -p a/b; touch a/b/f"},
		{"removed", "touch f", `os.path.isfile(D + "/f")`, "rm f"},
		{"pathlib", "", `__import__("pathlib").Path(D, "f").exists(), list(__import__("pathlib").Path(D).glob("f"))`, "touch f"},
		{"which", "touch tool", `__import__("shutil").which("tool", path=D) is None`, "chmod +x tool"},
		{"size", "touch f", `__import__("pathlib").Path(D, "f").stat().st_size`, "echo more >>f"},
		{"listing", "", `os.listdir(D)`, "touch notes.txt"},
		{"pattern", "mkdir d", `len(__import__("glob").glob(D + "/*/*.conf"))`, "touch d/a.conf"},
		{"entries", "touch f", `[entry.stat().st_size for entry in os.scandir(D)]`, "echo more >>f"},
		{"link", "mkdir 1 2; echo 1 >1/f; echo 2 >2/f; ln -s 1 now", `open(D + "/now/f").read()`, "ln -sfn 2 now"},
		{"hard_link", "mkdir d; echo 1 >f; ln f d/g", `open(D + "/f").read()`, "echo 22 >d/g"},
		{"renamed_parent", "mkdir -p a/b; echo 1 >a/b/f", `open(D + "/a/b/f").read()`, "mv a old; mkdir -p a/b; echo 2 >a/b/f"},
		{"submodule", "mkdir ../site/pkg; touch ../site/pkg/__init__.py", `__import__("importlib.util").util.find_spec("pkg.extra") is None`, "touch ../site/pkg/extra.py"},
	}
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		calls := map[string]call{}
		for _, row := range rows {
			b.shell("mkdir " + row.name + "; cd " + row.name + "\n" + row.setup)
			calls[row.name] = b.importing(p, "reads_"+row.name, "D = '"+b.Path(row.name)+"'\nvalue = "+row.value)
		}
		for _, row := range rows {
			c := calls[row.name]
			before := b.printed(c)
			b.printed(c) // A file that is this new counts as changed once.
			imports := b.imports("reads_" + row.name)
			assert.Equal(t, before, b.printed(c), row.name)
			assert.Equal(t, imports, b.imports("reads_"+row.name), "%s: the import is shared while nothing changes", row.name)
			b.shell("cd " + row.name + "; " + row.change)
			assert.NotEqual(t, before, b.likeStock(c), row.name)
		}
		assert.Empty(t, b.Events(protocol.EventDegraded))
	})
}

func TestCallsShareAnImportOnlyIfTheyAgreeOnWhatItRead(t *testing.T) {
	rows := []struct {
		name, value string
		other       call
	}{
		{"variable", `os.environ.get("CLUSTER")`, call{env: []string{"CLUSTER=b"}}},
		{"bytes", `os.environb.get(b"CLUSTER")`, call{env: []string{"CLUSTER=b"}}},
		{"presence", `"CLUSTER" in os.environ`, call{env: []string{"CLUSTER="}}},
		{"walk", `sorted(name for name in os.environ if name.startswith("OS_"))`, call{env: []string{"OS_CLOUD=b"}}},
		{"noise", `os.getenv("SSH_AUTH_SOCK")`, call{env: []string{"SSH_AUTH_SOCK=/b"}}},
		{"temporary", `__import__("tempfile").gettempdir()`, call{env: []string{"TMPDIR=/tmp"}}},
		{"directory", `os.getcwd()`, call{dir: "data"}},
		{"relative", `os.path.exists("data")`, call{dir: "data"}},
		{"umask", `os.umask(0); os.umask(value)`, call{via: []string{"sh", "-c", `umask 057; exec "$0"`}}},
	}
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		calls := map[string]call{}
		for _, row := range rows {
			calls[row.name] = b.importing(p, "reads_"+row.name, "value = "+row.value)
		}
		for _, row := range rows {
			one, other := calls[row.name], calls[row.name]
			other.env, other.dir, other.via = row.other.env, row.other.dir, row.other.via
			seen := []string{b.printed(one), b.printed(other)}
			assert.NotEqual(t, seen[0], seen[1], row.name)
			assert.Equal(t, seen, []string{b.printed(one), b.printed(other)}, row.name)
			assert.Equal(t, 2, b.imports("reads_"+row.name), "%s: one import for each", row.name)
			assert.Equal(t, b.printed(other.cold()), seen[1], row.name)
		}
		assert.Empty(t, b.Events(protocol.EventDegraded))
	})
}

func TestAnImportThatCannotBeCheckedIsLeftToEachCall(t *testing.T) {
	rows := []struct{ name, source, why string }{
		{"uuid", "import uuid; value = uuid.uuid4()", "draws a random value"},
		{"token", "import secrets; value = secrets.token_hex()", "draws a random value"},
		{"random", "import random; value = random.random()", "draws a random value"},
		{"program", "import subprocess; value = subprocess.getoutput('echo $$')", "runs a program"},
		{"native_program", "import ctypes; ctypes.CDLL(None).system(b'true'); value = os.readlink('/proc/self')", "ctypes"},
		{"kernel", "value = open('/proc/sys/kernel/random/uuid').read()", "passing state"},
		{"time", "from time import time_ns; value = time_ns()", "reads the clock"},
		{"date", "import datetime; value = datetime.datetime.now()", "reads the clock"},
		{"uuid1", "import uuid; value = uuid.uuid1()", "(in "},
		{"rewrite", "import pathlib; file = pathlib.Path(os.environ['HOME'], 'runs'); value = file.exists() and file.read_text(); file.write_text(f'{value}.')", "changes a file"},
		{"append", "file = open(os.environ['HOME'] + '/log', 'a'); file.write('.'); value = file.tell(); file.close()", "changes a file"},
		{"pid", "value = os.getpid()", "reads its process id"},
	}
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		calls := map[string]call{}
		for _, row := range rows {
			calls[row.name] = b.importing(p, "draws_"+row.name, row.source)
		}
		for _, row := range rows {
			seen := map[string]bool{}
			for range 3 {
				seen[b.printed(calls[row.name])] = true
			}
			assert.Len(t, seen, 3, row.name)
			losses := b.losses(protocol.CodeImportSkipped)
			require.NotEmpty(t, losses, row.name)
			assert.Contains(t, losses[len(losses)-1], row.why, row.name)
		}
	})
}

func TestWhatAnImportReadsThroughAForeignFunctionIsEachCallsOwn(t *testing.T) {
	const libc = "import ctypes\nlibc = ctypes.CDLL(None)\n"
	const getenv = "ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)"
	rows := map[string]string{
		"getenv":    libc + "libc.secure_getenv.restype = ctypes.c_char_p\nvalue = libc.secure_getenv(b'X')",
		"prototype": libc + "value = " + getenv + "(('getenv', libc))(b'X')",
		"cast":      libc + "value = ctypes.cast(libc.getenv, " + getenv + ")(b'X')",
		"environ":   libc + "value = next(entry for entry in ctypes.POINTER(ctypes.c_char_p).in_dll(libc, 'environ') if entry[:2] == b'X=')",
		"cffi":      "import cffi\nffi = cffi.FFI()\nffi.cdef('char *getenv(char *);')\nvalue = ffi.string(ffi.dlopen(None).getenv(b'X'))",
	}
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		calls := map[string]call{}
		for name, source := range rows {
			calls[name] = b.importing(p, "foreign_"+name, source)
		}
		for name, c := range calls {
			for _, item := range []string{"first", "second", "third"} {
				assert.Contains(t, b.likeStock(c.with("X="+item)), item, name)
			}
			assert.Contains(t, strings.Join(b.losses(protocol.CodeImportSkipped), "\n"), "foreign_"+name+")")
		}
	})
}

func TestCoresSELinuxBindingIsSharedButACallThroughItIsNot(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	const binding = `import ctypes
def _module_setup():
    global getpid
    getpid = ctypes.CDLL(None).getpid
_module_setup()`
	c := b.importing(helper, "caller", "from ansible.module_utils.compat import selinux\nvalue = selinux.getpid()")
	maps.Copy(c.files, map[string]string{
		"ansible/module_utils/basic.py":           "from .compat import selinux",
		"ansible/module_utils/compat/__init__.py": "",
		"ansible/module_utils/compat/selinux.py":  binding,
	})
	for range 3 {
		assert.Equal(t, "True", b.printed(c.running("print(source.value == os.getpid())")))
	}
	losses := b.losses(protocol.CodeImportSkipped)
	require.Len(t, losses, 1)
	assert.Contains(t, losses[0], "caller)")
}

func TestWhatPrecedesAnUnsafeImportIsNotImportedTwiceForOneCall(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		for name, unsafe := range map[string]string{
			"thread": "import threading, time\nthreading.Thread(target=time.sleep, args=(60,), daemon=True).start()\nprint('said once')",
			"raises": "print('said once')\nraise RuntimeError('no licence')",
		} {
			b := newBox(t)
			b.Write("site/sdk.py", b.counted("sdk"))
			c := b.importing(p, name, unsafe).running("print(repr(failure))")
			c.top = "import sdk\nfailure = None\ntry:\n    " + c.top + "\nexcept RuntimeError as error:\n    failure = error"
			first := b.printed(c)
			assert.Equal(t, []int{1, 1}, []int{b.imports("sdk"), b.imports(name)}, "%s: the first call costs what a cold one does", name)
			assert.Equal(t, []string{first, first}, []string{b.printed(c), b.printed(c)})
			assert.Equal(t, 2, b.imports("sdk"), "%s: from the second call on, a template holds the SDK", name)
			assert.Equal(t, b.printed(c.cold()), first)
		}
	})
}

// Module A imports a library, and so does a second, after which a base holds it.
func TestAModuleThatPreparesAnImportGetsItsOwn(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"variable":  `os.environ['X']='1'`,
		"directory": `os.chdir('data')`,
		"file":      `open(os.environ['HOME'] + '/flag', 'w').close(); __import__('atexit').register(os.remove, os.environ['HOME'] + '/flag')`,
		"site":      `__import__('site').addsitedir(os.environ['HOME'] + '/extra')`,
		"path":      `sys.path.insert(0, os.environ['HOME'] + '/other')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.Write(b.Home+"/extra/plugin.py", "")
			b.Write(b.Home+"/other/inner.py", "value = 'other'")
			b.Write("site/inner.py", `import os
try:
    import plugin
except ImportError:
    plugin = None
value = os.getenv("X"), os.getcwd(), os.path.exists(os.environ["HOME"] + "/flag"), bool(plugin)`)
			plain := b.importing(library, "sdk", "from inner import value")
			second := plain
			second.name = "second"
			before := b.printed(plain)
			b.printed(second)
			b.printed(call{name: "third", top: plain.top})
			require.Equal(t, 2, b.imports("sdk"), "a base holds the library")

			inBody, inHelper, late := plain, plain, plain
			inBody.name, inBody.top = "in_body", prepare+"\n"+plain.top
			inHelper.name, inHelper.top = "in_helper", "from . import first\n"+plain.top
			inHelper.files = map[string]string{"first.py": "import os, sys\n" + prepare}
			late.name, late.top = "late", "def load():\n    import sdk\n    print(sdk.value)"
			calls := []call{inBody, inBody, late.running("load()"), late.running(prepare + "\nload()"), late.running("load()"), inHelper, inHelper}
			for i, c := range calls {
				assert.Equal(t, c.code == "load()", b.likeStock(c) == before, "call %d, of %s", i, c.name)
			}
			assert.NotEmpty(t, b.losses(protocol.CodeImportOrder))
			assert.Equal(t, before, b.printed(second))
		})
	}
}

func TestAResidentWorkersLaterImportsAreCheckedToo(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		b.Setenv("TURBO_MODE", "resident")
		later := b.importing(p, "later", "value = os.getcwd(), os.path.exists('"+b.Path("flag")+"')")
		pid := call{code: "print(os.getpid())"}
		first := b.printed(pid)
		b.likeStock(later)
		require.Equal(t, first, b.printed(pid), "one worker serves both modules")
		b.Write("flag", "")
		assert.Contains(t, b.likeStock(later), "True")

		require.Zero(t, b.Turbod("reload", "acme.demo").Exit)
		b.printed(pid)
		b.printed(later)
		later.dir = "data"
		assert.Contains(t, b.likeStock(later), "data")
	})
}

func TestStartUpCodeIsHeldToWhatItRead(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Write("settings", "old")
	b.Write("site/sitecustomize.py", "import os\nvalue = os.getenv('FLAVOUR'), open('"+b.Path("settings")+"').read()")
	c := call{code: "print(sys.modules['sitecustomize'].value)"}
	assert.Contains(t, b.likeStock(c.with("FLAVOUR=a")), "'a', 'old'")
	assert.Contains(t, b.likeStock(c.with("FLAVOUR=b")), "'b', 'old'")
	require.NoError(t, os.WriteFile(b.Path("settings"), []byte("newer"), 0o600))
	assert.Contains(t, b.likeStock(c.with("FLAVOUR=b")), "newer")

	b.Write("site/sitecustomize.py", "import os\nvalue = os.popen('true').close()")
	out := b.Run(b.command(c))
	assert.Contains(t, out.Stdout, "its sitecustomize or a .pth file runs a program")
}

func TestAnInterpreterScriptRunsForEachCall(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]string{"exec": `exec "$PYTHON" "$@"`, "child": `"$PYTHON" "$@"; exit $?`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			c := b.importing(library, "sdk", "value = 1").running(`import resource, signal
print(os.environ["SCRIPTS_OWN"], os.getcwd(), os.umask(0), signal.getsignal(signal.SIGUSR1), sys.prefix, resource.getrlimit(resource.RLIMIT_NOFILE))`)
			c.python = b.Write("python", "#!/bin/sh\n. "+b.Path("settings")+"\n"+last+"\n")
			seen := map[string]bool{}
			for i, settings := range []string{
				"export SCRIPTS_OWN=a", "export SCRIPTS_OWN=b", "export SCRIPTS_OWN=b; cd data; umask 027; echo banner",
				"export SCRIPTS_OWN=b; trap '' USR1", "export SCRIPTS_OWN=b; ulimit -n 500", "export SCRIPTS_OWN=b; PYTHON=" + pythonOf(t, "old"),
			} {
				b.Write("settings", "PYTHON="+pythonOf(t, "new")+"\n"+settings+"\n")
				if seen[b.likeStock(c)] = true; i == 2 {
					assert.Equal(t, 1+3, b.imports("sdk"), "one warm import, and three cold ones")
				}
			}
			assert.Len(t, seen, 6)
		})
	}
}

func TestAScriptThatCannotHandOverRunsOnceAndCold(t *testing.T) {
	t.Parallel()
	python := pythonOf(t, "new")
	for name, text := range map[string]string{
		"options":  "#!/bin/sh\necho ran\nexec " + python + " -O",
		"poses":    "#!/bin/bash\necho ran\nexec -a \"$0\" " + harness.SystemPython,
		"launcher": "#!" + python + "\nimport sys\nprint('ran')\nexec(sys.stdin.read())",
	} {
		b := newBox(t)
		c := call{python: b.Write("python", text+"\n"), code: "print(sys.flags.optimize)"}
		assert.Contains(t, b.Run(b.command(c)).Stdout, "would run cold: the interpreter is a script", name)
		assert.Regexp(t, `^ran\n\d$`, b.likeStock(c.with("TURBO_STRICT=0")), name)
	}
}

func TestPayloadsShareCoreOnlyIfItsFilesAreTheSame(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	core := func(name, text string, more ...string) call {
		files := map[string]string{
			"ansible/module_utils/basic.py": b.counted("core") + `import pathlib
from . import text
try:
    from . import optional
except ImportError:
    optional = None
ROOT = pathlib.Path(__file__).parent
def where():
    return __file__, __spec__.origin, str(ROOT), where.__code__.co_filename
`,
			"ansible/module_utils/text.py": "word = '" + text + "'",
		}
		for _, name := range more {
			files["ansible/module_utils/"+name+".py"] = ""
		}
		return call{name: name, files: files, code: `
from ansible.module_utils import ` + strings.Join(append(more, "text"), ", ") + `
print(text.word, bool(basic.optional), [path.replace(_modlib_path, "") for path in basic.where()])`}
	}
	calls := []call{core("only", "a"), core("first", "a"), core("second", "a", "unrelated"), core("third", "b"), core("fourth", "a", "optional")}
	var warm []string
	for i, imports := range []int{1, 2, 2, 3, 4} {
		warm = append(warm, b.printed(calls[i]))
		assert.Equal(t, imports, b.imports("core"), calls[i].name)
	}
	for i, c := range calls {
		assert.Equal(t, b.printed(c.cold()), warm[i], c.name)
	}
}
