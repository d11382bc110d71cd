package ops

import (
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/protocol/rundir"
	"turbod/test/harness"
)

// A manager holds acme.demo's socket as systemd does: whenever a connection
// waits and no instance runs, it starts one.
type manager struct {
	socket string

	mu      sync.Mutex
	started int
	exits   []harness.Output
	notices []string
}

// startManager's instances get args after "turbod serve", and changes as for Sandbox.Environ.
func startManager(t *testing.T, s *harness.Sandbox, args string, changes ...string) *manager {
	m := &manager{socket: s.RuntimeDir + "/acme.demo.sock"}
	socket, err := rundir.Listen(m.socket)
	require.NoError(t, err)
	notify, err := net.ListenPacket("unixgram", s.Dir+"/notify")
	require.NoError(t, err)
	quit, quitter, err := os.Pipe()
	require.NoError(t, err)

	var loops sync.WaitGroup
	loops.Go(func() {
		for buffer := make([]byte, 4096); ; {
			n, _, err := notify.ReadFrom(buffer)
			if err != nil {
				return
			}
			m.locked(func() { m.notices = append(m.notices, string(buffer[:n])) })
		}
	})
	loops.Go(func() {
		for {
			waits := []unix.PollFd{{Fd: int32(quit.Fd()), Events: unix.POLLIN}, {Fd: int32(socket.Fd()), Events: unix.POLLIN}}
			if _, err := unix.Poll(waits, -1); err != nil {
				continue // interrupted
			}
			if waits[0].Revents != 0 {
				return
			}
			cmd := s.Command("sh", "-c", "LISTEN_PID=$$ exec "+harness.Turbod(t)+" serve "+args)
			cmd.Env = s.Environ(append([]string{"LISTEN_FDS=1", "NOTIFY_SOCKET=" + s.Dir + "/notify"}, changes...)...)
			cmd.ExtraFiles = []*os.File{socket}
			m.locked(func() { m.started++ })
			out := s.Run(cmd)
			m.locked(func() { m.exits = append(m.exits, out) })
		}
	})
	t.Cleanup(func() {
		_ = quitter.Close()
		s.Turbod("kill", "--all")
		_ = notify.Close()
		loops.Wait()
		_ = quit.Close()
		_ = socket.Close()
	})
	return m
}

func (m *manager) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *manager) starts() (n int) {
	m.locked(func() { n = m.started })
	return n
}

// ended returns how the instances so far have ended.
func (m *manager) ended() (exits []harness.Output) {
	m.locked(func() { exits = m.exits })
	return exits
}

// heard returns what the instances have notified, in order.
func (m *manager) heard() (text string) {
	m.locked(func() { text = strings.Join(m.notices, "\n") })
	return text
}
