package inbox

import (
	"net"
	"slices"
	"time"

	"turbod/protocol"
	"turbod/protocol/conflict"
)

// A stranger is another user's connection, which is a daemon's for as long as it stays open.
type stranger struct {
	uid    int
	closed chan struct{}
	asked  bool // to stop
}

// MakeWay stops the run's daemons of each account that work names, and waits for them to exit.
// work is a shell command or a payload that is about to run on this machine. No privilege is
// needed, because a daemon listens to the runs that it serves.
func (in *Inbox) MakeWay(work []byte) {
	in.mu.Lock()
	alone := len(in.strangers) == 0
	in.mu.Unlock()
	if alone {
		return
	}
	accounts := conflict.Of(work).Accounts
	leaving := map[*net.UnixConn]chan struct{}{}
	in.mu.Lock()
	for socket, s := range in.strangers {
		if !s.asked && slices.Contains(accounts, s.uid) {
			s.asked, leaving[socket] = true, s.closed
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
