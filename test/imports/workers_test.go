package imports

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

func pythonOf(t *testing.T, env string) string { return harness.Env(t, env).Python }

func TestAVariableThatNoImportReadCostsNoPythonAndReachesNoOtherCall(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		b := newBox(t)
		c := b.importing(p, "sdk", "import ssl, wsgiref.handlers\nos.environ['SET_AT_IMPORT'] = 'yes'").running(`
import subprocess, wsgiref.handlers
print(list(os.environ.items()), subprocess.check_output(["env"]), wsgiref.handlers.BaseHandler.os_environ.get("PGPASSWORD"))`)
		calls := []call{c.with("PGPASSWORD=secret-0", "FIRST_ONLY=secret-0"), c.with("PGPASSWORD=secret-1", "KEY=1", "VALUE=1", "PASSWORD=1"), c}
		var warm []string
		for _, c := range calls {
			warm = append(warm, b.printed(c))
		}
		assert.Equal(t, 1, b.imports("sdk"))
		assert.Equal(t, 1, b.count(protocol.RoleBase))
		for i, c := range calls {
			assert.Equal(t, b.printed(c.cold()), warm[i])
		}
		assert.NotContains(t, b.printed(c.running(`print(open("/proc/self/environ").read())`)), "secret-")
		assert.NotContains(t, b.printed(c.with("TURBO_MODE=resident").running(`print(os.environ, open("/proc/self/environ").read())`)), "secret-")
	})
}

func TestAVariableThatNativeCodeMayReadIsNotShared(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	c := b.importing(library, "sdk", "import cryptography.hazmat.bindings._rust\nvalue = 1")
	b.printed(c)
	b.printed(c.with("NAMED_IN_NO_LIBRARY=1"))
	assert.Equal(t, 1, b.imports("sdk"))
	b.printed(c.with("RUST_BACKTRACE=1"))
	assert.Equal(t, 2, b.imports("sdk"))
}

func TestReplacedEnvironAndAResultFromAForkedChild(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"fork", "resident"} {
		b := newBox(t)
		b.Setenv("TURBO_MODE", mode)
		replaces := call{code: `os.environ = os.environ.copy(); os.environ["LEAK"] = "1"; import csv; print(os.environ["WORD"])`}
		assert.Equal(t, "a", b.likeStock(replaces.with("WORD=a")))
		assert.Equal(t, "None", b.likeStock(replaces.with("WORD=a").running(`print(os.environ.get("LEAK"))`)))
		for _, p := range []place{helper, library} {
			c := b.importing(p, "copies", "os.environ = os.environ.copy()").running(`print(os.environ["WORD"])`)
			assert.Equal(t, "a b", b.likeStock(c.with("WORD=a"))+" "+b.likeStock(c.with("WORD=b")))
		}

		for _, leave := range []string{"sys.exit(0)", "os._exit(0)"} {
			assert.Equal(t, "{}", b.likeStock(call{code: `
import time
if os.fork():
    ` + leave + `
time.sleep(0.2)
print("{}")`}), mode)
		}
		assert.Empty(t, b.Events(protocol.EventDegraded))
	}
}

func TestAModuleCanMakeACallAtTheWorkerLimit(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_MAX_WORKERS", "1")
	inner := b.Write("inner.py", string(b.payload(call{name: "inner", code: `print("inner ran")`})))
	for _, options := range []string{"", "start_new_session=True"} {
		code := fmt.Sprintf("import subprocess; subprocess.run([%q, %q], check=True, timeout=60, %s)", harness.Client(t), inner, options)
		assert.Equal(t, "inner ran", b.printed(call{code: code}))
	}
	assert.Equal(t, 4, b.List()[0].Calls)
}

func TestIdlePythonsKeepWithinTheMemoryLimit(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		const limit = 80 << 20
		b := newBox(t)
		b.Setenv("TURBO_MAX_MEMORY", "80M")
		var calls []call
		for i := range 6 {
			calls = append(calls, b.importing(p, fmt.Sprint("large", i), "ballast = b'x' * (24 << 20)\nvalue = 1"))
		}
		running := b.Start(b.command(calls[0].running(`
import time
open("began", "w").write("yes")
while not os.path.exists("go"):
    time.sleep(0.02)
print("finished")`)))
		b.WaitFor("the long call to begin", func() bool { return b.Read("began") != "" })
		for _, c := range calls[1:] {
			b.printed(c)
		}
		var modules []string
		b.WaitFor("the idle processes to fit", func() bool {
			var total uint64
			modules = nil
			for _, process := range b.inspect("acme.demo").Processes {
				if process.Role != protocol.RoleForked {
					total, modules = total+process.PSS, append(modules, process.Module)
				}
			}
			return total > 0 && total <= limit
		})
		assert.Contains(t, modules, "acme.demo.uses_large5", "the most recently used stays")
		assert.NotContains(t, modules, "acme.demo.uses_large1")
		b.WaitFor("the eviction to be logged", func() bool { return len(b.losses(protocol.CodeMemoryLimit)) > 0 })
		b.Write("go", "")
		assert.Equal(t, "finished\n", running.Wait().Stdout)
		assert.Equal(t, "1", b.printed(calls[1]))

		status := b.inspect("acme.demo")
		assert.Positive(t, status.PSS)
		assert.Less(t, status.PSS, status.RSS)
	})
}

func TestAnInternalErrorNamesItsTypeAndLine(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	out := b.Run(b.command(call{code: `
import gc
def broken():
    raise LookupError("a secret")
gc.get_objects = broken`}))
	require.NotZero(t, out.Exit)
	logged := strings.Join(b.losses(protocol.CodeWorkerError), "\n")
	for _, text := range []string{out.Stdout + out.Stderr, logged} {
		assert.Regexp(t, `LookupError at call/ending\.py:\d+`, text)
		assert.NotContains(t, text, "secret")
	}
}
