//go:build backends

package limits

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/protocol/rundir"
	"turbod/test/harness"
)

// aStranger has a uid that nothing else uses, so only the test's processes count towards its limits.
func aStranger() *syscall.Credential {
	id := 2_000_000 + rand.Uint32N(1_000_000)
	return &syscall.Credential{Uid: id, Gid: id}
}

// strangersBox is for what root is exempt from.
func strangersBox(t *testing.T) *box {
	b := newBox(t)
	b.as = aStranger()
	for _, dir := range []string{b.RuntimeDir, b.Work} {
		require.NoError(t, os.Chown(dir, int(b.as.Uid), int(b.as.Gid)))
	}
	b.place.Session = strings.TrimSpace(b.Run(b.command(nil, nil, harness.Client(t), "--turbod-session")).Stdout)
	return b
}

// forbidForks leaves the hard limit, so that the daemon could raise it again.
func (b *box) forbidForks(pid int) {
	out := b.Run(b.command(nil, nil, "prlimit", fmt.Sprintf("--pid=%d", pid), "--nproc=0:"))
	require.Zero(b.t, out.Exit, "%v", out)
}

func TestAZygoteThatCannotFork(t *testing.T) {
	t.Parallel()
	b := strangersBox(t)
	b.runsWarm(payload(t))
	for _, python := range b.Pythons() {
		if python.Alive() {
			b.forbidForks(python.PID)
		}
	}
	b.runsCold(payload(t, file("edition", "2")), "fork: Resource temporarily unavailable") // the base
	b.Setenv("TURBO_MODE", "resident")                                                     // so that no spare will do
	b.runsCold(payload(t), "fork: Resource temporarily unavailable")                       // the template
	b.Daemons()[0].Signal(syscall.SIGTERM)
	b.leavesNothing()
}

// Threads count too, so each limit fails another thread or process of the client, the daemon or
// the pool. Python alone needs one.
func TestAUserShortOfProcesses(t *testing.T) {
	t.Parallel()
	for limit := 1; ; limit++ {
		require.Less(t, limit, 64, "no call runs warm")
		b := strangersBox(t)
		client := b.Start(b.command(payload(t), []string{"TURBO_TTL=1ms"}, "prlimit", fmt.Sprintf("--nproc=%d", limit), harness.Client(t)))
		out := client.Wait()
		b.WaitGone()
		if out.Exit != 0 {
			t.Logf("with %d processes: %.90s", limit, out.Stderr)
			// The second is from the Go runtime, which ends a client that cannot have a thread.
			assert.Regexp(t, "the outcome is unknown|may need to increase max user processes", out.Stderr)
			assert.LessOrEqual(t, len(b.takeRuns()), 1)
		} else if b.succeeds(client) {
			break
		}
	}
}

// Connects as whoever runs it, sends nothing, and prints the daemon's answer.
const visitor = `
import socket, sys
with socket.socket(socket.AF_UNIX) as s:
    s.connect(sys.argv[1])
    sys.stdout.buffer.write(s.makefile("rb").read())
`

func TestAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	b := strangersBox(t)
	release := b.hold()
	owner, other := b.as, aStranger()
	require.NoError(t, os.Chmod(b.Work, 0o777))
	b.as = other
	visit := func(socket string) harness.Output {
		return b.Run(b.command(nil, nil, harness.SystemPython, "-c", visitor, socket))
	}

	b.runsCold(payload(t), fmt.Sprintf("belongs to uid %d, not %d", owner.Uid, other.Uid))
	assert.Contains(t, visit(b.place.Socket()).Stderr, "PermissionError")

	// The daemon's own check holds where the files' modes do not.
	sockets, _ := filepath.Glob(b.place.HomePrefix() + "*/*.sock")
	require.Len(t, sockets, 1, "the ops socket")
	sockets = append(sockets, b.place.Socket())
	for _, path := range append(sockets, b.RuntimeDir, filepath.Dir(sockets[0])) {
		require.NoError(t, os.Chmod(path, 0o777))
	}
	for _, socket := range sockets {
		assert.Contains(t, visit(socket).Stdout, fmt.Sprintf("this daemon serves uid %d, not %d", owner.Uid, other.Uid))
	}
	socket, err := rundir.Connect(b.place.Socket(), int(owner.Uid), waitTimeout)
	require.NoError(t, err)
	defer socket.Close()
	assert.Contains(t, line{protocol.NewConn(socket), socket, b}.refusal(), "not 0", "root may not make calls either")

	assert.Empty(t, b.takeRuns())
	release()
	b.leavesNothing()
}
