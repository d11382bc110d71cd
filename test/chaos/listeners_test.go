package chaos

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A listener is a daemon's listening socket, as the kernel shows it.
type listener struct {
	descriptor string // under /proc
	socket     string // what that links to
	lock       uint64 // the inode of the socket lock that the daemon has open, or 0
}

func (l listener) open() bool {
	target, _ := os.Readlink(l.descriptor)
	return target == l.socket
}

// watchListeners fails the test if it sees two daemons listen on one lock, or one without any.
// It returns how often it saw a listener. It samples; test/model covers the moments in between.
func (r *run) watchListeners(ctx context.Context) (looks int) {
	for ticker := time.NewTicker(25 * time.Millisecond); ctx.Err() == nil; <-ticker.C {
		sockets := r.listeningSockets()
		if len(sockets) > 0 {
			looks++
		}
		if len(sockets) < 2 {
			continue
		}
		// Two are in order for a moment after the lock's file is deleted.
		byLock := map[uint64]listener{}
		for _, daemon := range r.Daemons() {
			l := r.listenerOf(daemon.PID, sockets)
			if l.socket == "" || !l.open() { // it closes the lock last
				continue
			}
			if other, taken := byLock[l.lock]; l.lock == 0 {
				r.t.Errorf("daemon %d listens without the lock", daemon.PID)
			} else if taken && other.socket != l.socket && other.open() {
				r.t.Errorf("two daemons listen on one lock: %+v and %+v", other, l)
			}
			byLock[l.lock] = l
		}
	}
	return looks
}

// listeningSockets returns the collection's, even if their file is gone.
func (r *run) listeningSockets() map[string]bool {
	const flags, inode, accepting = 3, 6, "00010000"
	sockets, name := map[string]bool{}, filepath.Base(r.place.Socket())
	text, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, name+"\n") {
			continue
		}
		if f := strings.Fields(line); f[flags] == accepting {
			sockets["socket:["+f[inode]+"]"] = true
		}
	}
	return sockets
}

func (r *run) listenerOf(pid int, sockets map[string]bool) (l listener) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		if sockets[target] {
			l.descriptor, l.socket = descriptor, target
		} else if strings.HasPrefix(target, r.place.SocketLock()) {
			if info, err := os.Stat(descriptor); err == nil {
				l.lock = info.Sys().(*syscall.Stat_t).Ino
			}
		}
	}
	return l
}
