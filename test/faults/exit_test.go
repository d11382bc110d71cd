package faults

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// succeed checks that a new daemon serves calls while old finishes its long one, and that old
// leaves the new one alone as it goes.
func (b box) succeed(old harness.Daemon, finish func()) {
	b.t.Helper()
	b.printed(script{})
	assert.Len(b.t, b.Daemons(), 2)
	socket, err := os.Stat(old.Socket)
	require.NoError(b.t, err)

	finish()
	b.awaitDeath(old.PID)
	after, err := os.Stat(old.Socket)
	require.NoError(b.t, err, "the successor's socket")
	assert.True(b.t, os.SameFile(socket, after))
	b.printed(script{})
	assert.Equal(b.t, 2, b.daemon().Calls)
}

func TestFilesDeletedUnderALiveDaemon(t *testing.T) {
	t.Parallel()
	for _, what := range []string{"socket", "directory"} {
		file := func(b box) string {
			return map[string]string{"socket": b.Place("acme.demo").Socket(), "directory": b.RuntimeDir}[what]
		}
		t.Run(what+"/busy", func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			open := b.gate("gate")
			long := b.start(script{code: held + `; from . import late; print(late.word)`})
			b.awaitPIDs("held", 1)
			old := b.daemon()
			b.remove(file(b))
			b.succeed(old, func() {
				open()
				assert.Equal(t, "through\nlate", b.succeeded(long.Wait()))
			})
		})
		t.Run(what+"/idle", func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.printed(script{})
			b.remove(file(b))
			b.WaitGone()
			assert.Empty(t, b.glob("*@*"))
		})
	}
}

// remove tries again if the daemon logs the loss of one file while the others are being removed.
func (b box) remove(path string) {
	b.WaitFor("the removal of "+path, func() bool { return os.RemoveAll(path) == nil })
}

func TestDeadlineCountsFromTheLastEnd(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_TTL", "1")
	finish := b.hold()
	daemon := b.daemon()
	b.printed(script{})
	time.Sleep(5 * time.Second)
	assert.Equal(t, protocol.StateBusy, b.daemon().State)

	earliest := time.Now().Add(time.Second)
	finish()
	b.assertGoneBy(time.Now().Add(time.Second), daemon.PID)
	assert.True(t, time.Now().After(earliest), "it left before its deadline")
	assert.Len(t, b.reasons(protocol.EventStart), 1)
}

func TestCallsAtTheDeadline(t *testing.T) { callsAtTheDeadline(t, 100) }

// callsAtTheDeadline steers the TTL to the gap between two calls, so that most calls just beat the
// deadline and about one in fifteen just misses it.
func callsAtTheDeadline(t *testing.T, count int) {
	t.Parallel()
	b := newBox(t)
	var want []string
	var ttl time.Duration
	var template string
	for i := range count {
		want = append(want, strconv.Itoa(i))
		parent := b.printed(script{
			code: fmt.Sprintf(`mark("ran", %d); print(os.getppid())`, i),
			env:  []string{fmt.Sprintf("TURBO_TTL=%.6f", ttl.Seconds())},
		})
		if parent == template {
			ttl = ttl * 97 / 100
		} else {
			ttl = ttl*3/2 + time.Millisecond/2
		}
		template = parent
	}
	assert.Equal(t, want, b.marks("ran"))
	starts := len(b.reasons(protocol.EventStart))
	t.Logf("%d calls met %d daemons; the last TTL was %v", count, starts, ttl)
	assert.Greater(t, starts, 2, "calls that missed the deadline")
	assert.Less(t, starts, count/2, "the others beat it")
	b.WaitGone()
}

func TestIdleConnectionsAndPollingDoNotHoldTheDaemon(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_TTL", "2")
	finish := b.hold()
	daemon := b.daemon()
	var request bytes.Buffer
	require.NoError(t, protocol.NewConn(&request).Write(protocol.KindCall, protocol.Call{}, b.scriptPayload(script{})))
	connect := func(length int) error {
		conn, err := net.Dial("unix", daemon.Socket)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			_, err = conn.Write(request.Bytes()[:length])
		}
		return err
	}
	for _, length := range []int{0, 3, request.Len() / 2} {
		require.NoError(t, connect(length))
	}
	finish()
	deadline := time.Now().Add(2 * time.Second)
	for time.Now().Before(deadline.Add(time.Second)) && len(b.List()) > 0 {
		_ = connect(0) // The daemon may just have left.
		time.Sleep(100 * time.Millisecond)
	}
	b.assertGoneBy(deadline, daemon.PID)
}

func TestSuccessorServesWhileAStoppedDaemonFinishes(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	finish := b.hold()
	old := b.daemon()
	stop := b.Start(b.Command(harness.Turbod(t), "stop", "acme.demo"))
	b.WaitFor("the daemon to drain", func() bool { return b.daemon().State == protocol.StateDraining })
	b.succeed(old, finish)
	b.succeeded(stop.Wait())
}

func TestStoppedDaemonMeansColdAndOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.printed(script{})
	daemon := b.daemon()
	require.NoError(t, syscall.Kill(daemon.PID, syscall.SIGSTOP))
	call := b.start(script{code: `mark("ran")`}.lenient())
	assert.Equal(t, []int{call.PID}, b.awaitPIDs("ran", 1), "a cold module has the client's pid")
	b.succeeded(call.Wait())

	require.NoError(t, syscall.Kill(daemon.PID, syscall.SIGCONT))
	b.printed(script{})
	b.WaitFor("the abandoned call to be dropped", func() bool { return b.daemon().State == protocol.StateIdle })
	assert.Equal(t, 2, b.daemon().Calls)
	assert.Len(t, b.marks("ran"), 1)
}
