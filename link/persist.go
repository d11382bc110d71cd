package link

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
	"turbod/protocol/system"
)

// ControlPersist ends a login that has had no session for a while. A link is a session, so the helper
// keeps that time itself.
//
// It is kept in the master's socket, where other links and runs see it too. Each use sets the access
// time to untouched, and with it the change time to now. Any other program that connects moves the
// access time on.
//
// macOS shows neither that nor a socket's clients. There we stop only a master in Ansible's own
// directory. Sessions that we could not see run on, and their next one logs in anew.
var untouched = time.Unix(1, 0)

// foreignIdle is how long a link idles on a master that we may not stop, and whose own timer it holds up.
const foreignIdle = 2 * time.Second

func (m *Manager) patience(shared *master) time.Duration {
	if m.mayStop(shared) {
		return shared.persist
	}
	return min(shared.persist, foreignIdle)
}

// used restarts the ControlPersist timer.
func (m *master) used(manager *Manager, h *host) {
	if m.persist == 0 || !m.current() {
		return
	}
	_ = os.Chtimes(m.path, untouched, time.Time{})
	m.expiryMu.Lock()
	defer m.expiryMu.Unlock()
	if m.expiry == nil {
		m.expiry = time.AfterFunc(manager.patience(m), func() { manager.expire(h, m) })
	}
	m.expiry.Reset(manager.patience(m))
}

// expire ends a login that ssh would have ended by now, but for its links.
func (m *Manager) expire(h *host, shared *master) {
	if !m.track() {
		return
	}
	defer m.running.Done()
	h.mu.Lock()
	defer h.mu.Unlock()
	links := shared.links(m)
	left, othersUsed := shared.timeLeft(m.patience(shared))
	for _, l := range links {
		if _, idle := l.idleSince(); !idle {
			left = m.patience(shared)
		}
	}
	clients := clientsOf(shared.path)
	switch {
	case !shared.current():
	case left > 0:
		shared.expiryMu.Lock()
		defer shared.expiryMu.Unlock()
		shared.expiry.Reset(left)
	case othersUsed || clients < 0 || clients > len(links) || !m.mayStop(shared):
		endNow(links, wire.EndSession) // ssh keeps the time from here on
	default:
		endNow(links, wire.EndLogin)
		if left, othersUsed = shared.timeLeft(shared.persist); left <= 0 && !othersUsed && shared.current() {
			_ = shared.runDirect(m.ctx, []string{"-O", "stop"}) // or its own time ends it
		}
	}
}

func (m *master) timeLeft(of time.Duration) (left time.Duration, othersUsed bool) {
	var stat unix.Stat_t
	if unix.Stat(m.path, &stat) != nil {
		return 0, false
	}
	return of - time.Since(time.Unix(stat.Ctim.Unix())), !system.Portable && stat.Atim.Nano() != untouched.UnixNano()
}

// mayStop is false for a master that the user may have started, with a ControlPersist of its own.
func (m *Manager) mayStop(shared *master) bool {
	return filepath.Dir(shared.path) == shared.ssh.ControlDir || (!system.Portable && (*shared.socket.Load()).ModTime().After(m.began))
}

// clientsOf counts the connections to a master's socket. It returns -1 if it cannot see them.
// The kernel knows the socket by the name with a random suffix under which ssh made it.
func clientsOf(path string) int {
	if system.Portable {
		return 0
	}
	table, _ := os.ReadFile("/proc/net/unix")
	sockets := 0
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, " "+path+".") {
			sockets++
		}
	}
	return sockets - 1 // one listens
}
