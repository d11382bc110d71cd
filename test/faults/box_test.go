package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A box is a sandbox, with what these tests ask of one.
type box struct {
	*harness.Sandbox
	t *testing.T
}

// newBox's daemons stay until the test ends, unless it sets another TTL.
func newBox(t *testing.T) box {
	b := box{harness.NewSandbox(t), t}
	b.Setenv("TURBO_TTL", "10m")
	return b
}

// gate blocks whoever takes a shared lock on the named file, until open is called.
func (b box) gate(name string) (open func()) {
	file, err := os.Open(b.Write(name, ""))
	require.NoError(b.t, err)
	require.NoError(b.t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	open = func() { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }
	b.t.Cleanup(func() { open(); _ = file.Close() })
	return open
}

// marks returns the words that modules have appended to a file.
func (b box) marks(name string) []string { return strings.Fields(b.Read(name)) }

// awaitPIDs waits until a file holds count process ids.
func (b box) awaitPIDs(name string, count int) (pids []int) {
	b.t.Helper()
	// Each arrival has its own timeout: fifty forks are slow on a busy machine.
	for n := 1; n <= count; n++ {
		b.WaitFor(fmt.Sprintf("mark %d of %d in %s", n, count, name), func() bool { return len(b.marks(name)) >= n })
	}
	for _, mark := range b.marks(name) {
		pid, err := strconv.Atoi(mark)
		require.NoError(b.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func (b box) awaitDeath(pids ...int) {
	b.t.Helper()
	for _, pid := range pids {
		b.WaitFor(fmt.Sprintf("process %d to end", pid), func() bool { return !harness.Alive(pid) })
	}
}

// daemon returns the only daemon that "turbod list" shows.
func (b box) daemon() harness.Daemon {
	b.t.Helper()
	daemons := b.List()
	require.Len(b.t, daemons, 1)
	return daemons[0]
}

func (b box) warmCalls() (calls int) {
	for _, daemon := range b.List() {
		calls += daemon.Calls
	}
	return calls
}

func (b box) glob(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(b.RuntimeDir, pattern))
	require.NoError(b.t, err)
	return found
}

// reasons returns the reason of each logged event of one kind.
func (b box) reasons(kind string) (reasons []string) {
	for _, event := range b.Events(kind) {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

// assertGoneBy checks that the daemon, its Pythons, its socket and its stored code go within a
// second of the deadline.
func (b box) assertGoneBy(deadline time.Time, daemon int) {
	b.t.Helper()
	// The time of the last look that found it, so that a test that is kept waiting blames nobody.
	var seen time.Time
	b.WaitFor("the daemon to exit", func() bool {
		now := time.Now()
		if !harness.Alive(daemon) {
			return true
		}
		seen = now
		return false
	})
	assert.False(b.t, seen.After(deadline.Add(time.Second)), "it was there %v after its deadline", seen.Sub(deadline))
	assert.Empty(b.t, b.Pythons())
	for _, path := range b.glob("*") {
		assert.Contains(b.t, []string{".lock", ".start", ".log"}, filepath.Ext(path), "%s is left", path)
	}
}

func ended(p *harness.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func distinct(list []string) int {
	set := map[string]bool{}
	for _, item := range list {
		set[item] = true
	}
	return len(set)
}

// eachMode runs test side by side for forked and resident workers.
func eachMode(t *testing.T, test func(*testing.T, box)) {
	t.Parallel()
	for _, mode := range []string{"fork", "resident"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.Setenv("TURBO_MODE", mode)
			test(t, b)
		})
	}
}
