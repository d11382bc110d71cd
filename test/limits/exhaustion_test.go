package limits

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/test/harness"
)

// Each limit makes another of the daemon's system calls the first to fail.
func TestADaemonShortOfDescriptors(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	release := b.hold()
	daemon := b.daemon()
	cold := 0
	for spare := 1; ; spare++ {
		require.Less(t, spare, 32, "no call runs warm: %s", b.Read(b.place.Log()))
		setLimit(t, daemon, unix.RLIMIT_NOFILE, uint64(descriptors(t, daemon)+spare))
		if b.succeeds(b.start(payload(t, file("edition", fmt.Sprint(spare))))) {
			break
		}
		cold++
	}
	assert.Positive(t, cold)
	for line := range strings.Lines(b.Read(b.place.Log())) {
		if strings.Contains(line, `"cold"`) {
			assert.Regexp(t, "too many open files|has not answered|cannot read /proc|could not take|differs from", line)
		}
	}
	release()
	b.leavesNothing()
}

func TestADaemonWithNoDescriptorsFinishesItsCallsAndExits(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	release := b.hold()
	setLimit(t, b.daemon(), unix.RLIMIT_NOFILE, 0)
	assert.False(t, b.succeeds(b.start(payload(t))), "it ran warm")
	release()
	b.WaitGone()

	// Listing its directory takes a descriptor, so removing that falls to its successor.
	b.runsWarm(payload(t))
	b.leavesNothing()
}

// The daemon that such a client starts has the same limit.
func TestAClientShortOfDescriptors(t *testing.T) {
	t.Parallel()
	const least = 5 // for Python itself
	for limit, warm := least, false; !warm; limit += 1 + limit/12 {
		require.Less(t, limit, 64, "no call runs warm")
		b := newBox(t)
		t.Logf("with %d descriptors", limit)
		client := b.Start(b.command(payload(t), []string{"TURBO_TTL=1ms"}, "prlimit", fmt.Sprintf("--nofile=%d", limit), harness.Client(t)))
		if out := client.Wait(); out.Exit == 0 {
			warm = b.succeeds(client)
		} else {
			assert.Contains(t, out.JSON(t)["msg"], "too many open files")
			assert.Empty(t, b.takeRuns())
		}
		b.leavesNothing()
	}
}

// The kernel's answer to a lack of memory is SIGKILL, which the module here sends itself.
func TestAWorkerKilledForMemoryFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	release := b.hold()
	daemon := b.daemon()
	for _, mode := range []string{"TURBO_MODE=fork", "TURBO_MODE=resident"} {
		out := b.start(wrap(probeZip(t), "hoard = b'x' * (64 << 20); os.kill(os.getpid(), 9)"), strict, mode).Wait()
		assert.Equal(t, syscall.SIGKILL, out.Signal, "%v", out)
		assert.Len(t, b.takeRuns(), 1)
		b.runsWarm(payload(t), mode)
	}
	assert.Equal(t, 2, strings.Count(b.Read(b.place.Log()), "the worker died of SIGKILL"))
	assert.Equal(t, daemon, b.daemon())
	release()
	b.leavesNothing()
}

func TestAWorkerHasItsCallersLimitOnMemory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	release := b.hold()
	greedy := wrap(probeZip(t), "bytearray(1 << 30)")
	for _, program := range []string{harness.SystemPython, harness.Client(t)} {
		out := b.Run(b.command(greedy, []string{strict}, "prlimit", "--data=268435456", program))
		assert.Equal(t, 1, out.Exit)
		assert.True(t, strings.HasSuffix(out.Stderr, "\nMemoryError\n"), "%v", out)
		assert.Len(t, b.takeRuns(), 1)
	}
	b.runsWarm(payload(t))
	release()
	b.leavesNothing()
}
