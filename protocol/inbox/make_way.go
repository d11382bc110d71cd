package inbox

import (
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/conflict"
)

// A peer is who made a connection. A daemon's stays open for as long as the daemon does.
type peer struct {
	uid, pid int // -1 if unknown
	closed   chan struct{}
	asked    bool // to stop
}

func (p *peer) isOwn() bool { return p.uid == os.Geteuid() }

// isDaemon takes another user's word for it, since /proc may hide that user's processes.
func (p *peer) isDaemon() bool {
	if !p.isOwn() {
		return true
	}
	argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.pid))
	_, args, _ := strings.Cut(string(argv), "\x00")
	return strings.HasPrefix(args, "serve\x00")
}

// MakeWay stops the run's daemons that may be in the way of a command that is about to run on this
// machine. It could change any account, so those of become users always go, except root's.
// What another user's daemon has open cannot be seen, so for a mount or a program all go.
func (in *Inbox) MakeWay(needs conflict.Needs) { in.makeWay(needs, nil) }

func (in *Inbox) makeWay(needs conflict.Needs, asker *peer) {
	in.stop(func(p *peer) bool {
		if len(needs.Mounts)+len(needs.Programs) > 0 {
			return asker == nil || p.pid != asker.pid
		}
		return !p.isOwn() && p.uid != 0
	})
}

// StopDaemons stops the run's daemons of the chosen users, and waits for them to exit. No privilege
// is needed, because a daemon listens to the runs that it serves.
func (in *Inbox) StopDaemons(chosen func(uid int) bool) {
	in.stop(func(p *peer) bool { return chosen(p.uid) })
}

func (in *Inbox) stop(chosen func(*peer) bool) {
	leaving := map[*net.UnixConn]chan struct{}{}
	in.mu.Lock()
	for socket, p := range in.open {
		if !p.asked && chosen(p) && p.isDaemon() {
			p.asked, leaving[socket] = true, p.closed
		}
	}
	in.mu.Unlock()

	deadline := time.Now().Add(protocol.MakeWayTimeout)
	for socket := range leaving {
		_ = socket.SetWriteDeadline(deadline)
		_ = protocol.NewConn(socket).Write(protocol.KindStop, nil, nil) // it may be gone already
	}
	for _, closed := range leaving {
		select {
		case <-closed:
		case <-time.After(time.Until(deadline)): // it has a call running, which would be in stock's way too
		}
	}
}
