package limits

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/rundir"
	"turbod/test/harness"
)

const (
	strict = "TURBO_STRICT=1"
	// waitTimeout bounds what should happen at once, on a busy machine.
	waitTimeout = 30 * time.Second
)

// A box is a sandbox whose calls run probe.
type box struct {
	*harness.Sandbox
	t     testing.TB
	place rundir.Place
	as    *syscall.Credential // who runs its clients, if not us
}

func newBox(t testing.TB) *box {
	s := harness.NewSandbox(t)
	s.Setenv("TURBO_PYTHON", harness.SystemPython)
	s.Setenv("TURBO_TTL", "10m")
	return &box{Sandbox: s, t: t, place: s.Place(ansiballz.Builtin)}
}

// command runs argv with payload as its input.
func (b *box) command(payload []byte, environ []string, argv ...string) *exec.Cmd {
	cmd := b.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin = b.Environ(environ...), bytes.NewReader(payload)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: b.as}
	return cmd
}

func (b *box) start(payload []byte, environ ...string) *harness.Process {
	return b.Start(b.command(payload, environ, harness.Client(b.t)))
}

// succeeds waits for a client, requires that its module ran once, and reports whether it ran warm.
func (b *box) succeeds(client *harness.Process) (warm bool) {
	b.t.Helper()
	out := client.Wait()
	require.Zero(b.t, out.Exit, "%v", out)
	pid := int(out.JSON(b.t)["pid"].(float64))
	require.Equal(b.t, []int{pid}, b.takeRuns())
	return pid != client.PID
}

func (b *box) runsWarm(payload []byte, environ ...string) {
	b.t.Helper()
	require.True(b.t, b.succeeds(b.start(payload, append(environ, strict)...)))
}

// runsCold also requires that TURBO_STRICT gives the reason, and runs nothing.
func (b *box) runsCold(payload []byte, reason string) {
	b.t.Helper()
	assert.Contains(b.t, b.start(payload, strict).Wait().JSON(b.t)["msg"], reason)
	require.Empty(b.t, b.takeRuns())
	require.False(b.t, b.succeeds(b.start(payload)), "it ran warm")
}

// takeRuns returns the pids in which probe has run since the last time.
func (b *box) takeRuns() (pids []int) {
	for word := range strings.FieldsSeq(b.Read("runs")) {
		pid, err := strconv.Atoi(word)
		require.NoError(b.t, err)
		pids = append(pids, pid)
	}
	_ = os.Remove(b.Path("runs"))
	return pids
}

// hold starts a call that runs until release, and with it a daemon that then exits at once.
func (b *box) hold() (release func()) {
	b.Setenv("TURBO_TTL", "1ms")
	client := b.start(wrap(probeZip(b.t), untilTold), strict)
	b.WaitFor("the module to run", func() bool { return b.Read("runs") != "" })
	pids := b.takeRuns()
	return func() {
		b.t.Helper()
		b.Write("go", "")
		out := client.Wait()
		require.Zero(b.t, out.Exit, "%v", out)
		assert.EqualValues(b.t, pids[0], out.JSON(b.t)["pid"])
	}
}

// leavesNothing waits for the daemon to exit by itself, and to take its socket and code along.
func (b *box) leavesNothing() {
	b.t.Helper()
	b.WaitGone()
	left, _ := filepath.Glob(b.place.HomePrefix() + "*")
	assert.Empty(b.t, left)
	assert.NoFileExists(b.t, b.place.Socket())
}

func (b *box) daemon() int {
	b.t.Helper()
	daemons := b.Daemons()
	require.Len(b.t, daemons, 1)
	return daemons[0].PID
}

// A line is a connection on which the test plays the client.
type line struct {
	*protocol.Conn
	socket *os.File
	b      *box
}

func (b *box) connect() line {
	b.t.Helper()
	socket, err := rundir.Connect(b.place.Socket(), os.Geteuid(), waitTimeout)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { _ = socket.Close() })
	require.NoError(b.t, socket.SetDeadline(time.Now().Add(2*waitTimeout)))
	return line{protocol.NewConn(socket), socket, b}
}

func (l line) ask(payload []byte, environ ...string) line {
	call := protocol.Call{Build: protocol.Build(), Python: harness.SystemPython, Env: l.b.Environ(environ...), Cwd: l.b.Work}
	require.NoError(l.b.t, l.Write(protocol.KindCall, call, payload))
	return l
}

// wasRead reports whether the daemon has read all that was sent.
func (l line) wasRead() bool {
	raw, err := l.socket.SyscallConn()
	require.NoError(l.b.t, err)
	var unread int
	require.NoError(l.b.t, raw.Control(func(fd uintptr) { unread, err = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) }))
	require.NoError(l.b.t, err)
	return unread == 0
}

// answer returns the first frame that is not a request to wait.
func (l line) answer() protocol.Frame {
	l.b.t.Helper()
	for {
		frame, err := l.Read()
		require.NoError(l.b.t, err)
		if frame.Kind != protocol.KindWait {
			return frame
		}
	}
}

// refusal returns the reason of a decline that sends the client cold.
func (l line) refusal() string {
	l.b.t.Helper()
	frame := l.answer()
	require.Equal(l.b.t, protocol.KindDecline, frame.Kind)
	var decline protocol.Decline
	require.NoError(l.b.t, frame.Decode(&decline))
	assert.False(l.b.t, decline.Retry)
	return decline.Reason
}

// setLimit changes a soft limit of a running process.
func setLimit(t testing.TB, pid, resource int, soft uint64) {
	var limit unix.Rlimit
	require.NoError(t, unix.Prlimit(pid, resource, nil, &limit))
	require.NoError(t, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: soft, Max: limit.Max}, nil))
}

// cpuTime is what a process has used so far. Unlike the clock, it ignores a busy machine.
func cpuTime(t testing.TB, pid int) time.Duration {
	const scheduled = 2 // as in clock_getcpuclockid(3)
	var used unix.Timespec
	require.NoError(t, unix.ClockGettime(int32(^pid<<3|scheduled), &used))
	return time.Duration(used.Nano())
}

// peakMemory is the most that a process has had resident, in MiB.
func peakMemory(t testing.TB, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	require.NoError(t, err)
	return kibibytes / 1024
}
