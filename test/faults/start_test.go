package faults

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// together runs count calls whose clients all reach the end of their input at once.
func (b box) together(count int, s script) {
	b.t.Helper()
	var calls []*harness.Process
	var inputs []*os.File
	for range count {
		reader, writer, err := os.Pipe()
		require.NoError(b.t, err)
		cmd := b.client(s)
		cmd.Stdin = reader
		calls, inputs = append(calls, b.Start(cmd)), append(inputs, writer)
		_ = reader.Close()
		_, err = writer.Write(b.scriptPayload(s))
		require.NoError(b.t, err)
	}
	for _, input := range inputs {
		_ = input.Close()
	}
	for _, call := range calls {
		b.succeeded(call.Wait())
	}
}

func TestFiftyClientsStartOneDaemon(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for round := 1; round <= 2; round++ {
		b.together(50, script{code: `mark("ran")`})
		daemon := b.daemon()
		assert.Equal(t, 50, daemon.Calls)
		assert.Len(t, b.marks("ran"), 50*round)
		assert.Len(t, b.Daemons(), 1)
		assert.Len(t, b.reasons(protocol.EventStart), round)
		assert.Len(t, b.glob("*@*"), 1, "a killed daemon's directory is swept up")

		require.NoError(t, syscall.Kill(daemon.PID, syscall.SIGKILL))
		b.WaitGone()
		require.FileExists(t, daemon.Socket, "the next round must meet a stale socket")
	}
}

// goesCold runs a script ten times, and returns how many starts a back-off of five seconds allows.
func (b box) goesCold(s script, reason string) (allowed int) {
	b.t.Helper()
	began := time.Now()
	s.code = `mark("ran")`
	for range 10 {
		b.printed(s.lenient())
	}
	strict := b.run(s)
	assert.Equal(b.t, 1, strict.Exit)
	assert.Contains(b.t, strict.JSON(b.t)["msg"], reason)
	assert.Len(b.t, b.marks("ran"), 10)
	cold := b.reasons(protocol.EventCold)
	require.NotEmpty(b.t, cold)
	assert.Contains(b.t, cold[0], reason)
	return 1 + int(time.Since(began)/(5*time.Second))
}

func TestDaemonCannotStart(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	require.NoError(t, os.Mkdir(b.Place("acme.demo").SocketLock(), 0o700))
	allowed := b.goesCold(script{}, "is a directory")
	failures := b.reasons(protocol.EventError)
	assert.NotEmpty(t, failures)
	assert.LessOrEqual(t, len(failures), allowed, "starts")
	assert.Empty(t, b.Daemons())
}

func TestPythonCannotStartUnderTheDaemon(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Write("site/sitecustomize.py", fmt.Sprintf("import os, sys\nif sys.argv[0]:\n    open(%q, 'a').write('tried ')\n    os._exit(42)\n", b.Path("starts")))
	allowed := b.goesCold(script{env: []string{"PYTHONPATH=" + b.Path("site")}}, "42")
	assert.NotEmpty(t, b.marks("starts"))
	assert.LessOrEqual(t, len(b.marks("starts")), allowed)
}

func TestTemplateCannotStart(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	// Only a cold call is the test's own child.
	helper := fmt.Sprintf("import os\nif os.getppid() != %d:\n    open(%q, 'a').write('tried ')\n    os._exit(42)\n", os.Getpid(), b.Path("starts"))
	allowed := b.goesCold(script{helper: helper}, "42")
	assert.NotEmpty(t, b.marks("starts"))
	assert.LessOrEqual(t, len(b.marks("starts")), allowed)
	assert.Equal(t, "fine", b.printed(script{code: `print("fine")`}), "other code still runs warm")
}

func TestDaemonKeepsNoPipeOfItsStarter(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	cmd := b.command(script{code: `print("done")`})
	cmd.ExtraFiles = make([]*os.File, 300)
	for _, index := range []int{0, 1, 2, 299} {
		cmd.ExtraFiles[index] = writer
	}
	assert.Equal(t, "done", b.succeeded(b.Run(cmd)))
	require.NoError(t, writer.Close())
	require.NoError(t, reader.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = io.ReadAll(reader)
	require.NoError(t, err, "something still holds the pipe")
	assert.Equal(t, 1, b.daemon().Calls)
}

func TestTheCallerWaitsForAChildThatHoldsStdoutAndTheDaemonDoesNot(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		open := b.gate("gate")
		call := b.start(script{code: `
if os.fork() == 0:
    mark("child")
    gate("gate")
    os.write(1, b"late" * 100000)
    os._exit(0)
print("done")`})
		child := b.awaitPIDs("child", 1)[0]
		assert.Equal(t, "next", b.printed(script{code: `print("next")`}))
		b.WaitFor("the module's end", func() bool { return b.daemon().Active == 0 })
		assert.Zero(t, b.Turbod("stop", "--all").Exit)
		assert.Empty(t, b.Daemons())
		assert.True(t, harness.Alive(child))
		open()
		assert.Equal(t, "done\n"+strings.Repeat("late", 100000), call.Wait().Stdout)
	})
}

func TestOneWarmUpHoweverManyCallsWait(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	open := b.gate("gate")
	slow := script{code: `print("warm")`, helper: fmt.Sprintf(`
import fcntl
%s
with open(%q) as file:
    fcntl.flock(file, fcntl.LOCK_SH)
`, b.CountImport("helper"), b.Path("gate"))}
	var calls []*harness.Process
	for range 12 {
		calls = append(calls, b.start(slow))
	}
	b.WaitFor("the import to begin", func() bool { return b.Imports("helper") > 0 })
	b.WaitFor("all calls to wait", func() bool { d := b.daemon(); return d.Active+d.Queued == len(calls) })
	assert.Equal(t, "other", b.printed(script{code: `print("other")`}), "a warm-up blocks only its own calls")
	open()
	for _, call := range calls {
		assert.Equal(t, "warm", b.succeeded(call.Wait()))
	}
	assert.Equal(t, 1, b.Imports("helper"))
}

// SDKs do both as they load: the first caches the payload's open zip, and the second looks for a
// file called "<string>".
func TestHarmlessImportsAreShared(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	call := script{helper: `
import importlib.metadata
importlib.metadata.entry_points()
try:
    compile("(", "<string>", "exec")
except SyntaxError:
    ` + b.CountImport("helper")}
	b.printed(call)
	b.printed(call)
	assert.Equal(t, 1, b.Imports("helper"))
	assert.Empty(t, b.reasons(protocol.EventSkip))
}

func TestEditTakesEffectWhileALongCallFinishesOnOldCode(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		open := b.gate("gate")
		long := b.start(script{helper: `word = "old"`, code: held + `; from . import late; print(helper.word, late.word)`})
		b.awaitPIDs("held", 1)
		for _, word := range []string{"new", "old", "new"} {
			assert.Equal(t, word, b.printed(script{helper: fmt.Sprintf("word = %q", word), code: `print(helper.word)`}))
		}
		open()
		assert.Equal(t, []string{"through", "old", "late"}, strings.Fields(b.succeeded(long.Wait())))
		assert.Equal(t, 4, b.daemon().Calls)
	})
}
