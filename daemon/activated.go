package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"turbod/daemon/systemd"
	"turbod/protocol"
	"turbod/protocol/listen"
)

// systemd runs one instance of a unit at a time, and starts one whenever a
// connection waits. So an activated daemon that cannot serve must still answer.

const (
	// refusalTime is how long a daemon that could not start stays to say so. It
	// keeps the socket unit far below its limit of 20 activations in 2 s.
	refusalTime = time.Second
	// handoverTime is how long calls wait for the successor of a draining daemon.
	handoverTime = time.Second
)

// Refuse tells the clients of an activated socket why the daemon cannot start,
// so that they run cold at once. To exit and leave them waiting would have
// systemd start us again and again, until it failed the socket.
func Refuse(activated *os.File, why error) {
	why = protocol.Coded(protocol.CodeUnitBroken, errors.New("the daemon that systemd started cannot serve: "+why.Error()))
	systemd.Ready(why.Error())
	done := make(chan struct{})
	time.AfterFunc(refusalTime, func() { close(done) })
	turnAway(activated, why, done)
}

// coverDrain returns when the daemon has drained. Meanwhile it spares new calls
// the wait for a successor that cannot start yet.
func (d *daemon) coverDrain() {
	select {
	case <-d.idle.Drained():
	case <-time.After(handoverTime):
		why := errors.New("the daemon is draining, and systemd starts the next only after its exit")
		turnAway(d.Activated, protocol.Coded(protocol.CodeDaemonLeaving, why), d.idle.Drained())
	}
}

// turnAway declines every call until done closes.
func turnAway(activated *os.File, why error, done <-chan struct{}) {
	l, err := net.FileListener(activated)
	if err != nil {
		<-done
		return
	}
	go func() {
		<-done
		_ = l.Close()
	}()
	for conn := range listen.Connections(l) {
		_ = protocol.NewConn(conn).Write(protocol.KindDecline, protocol.Decline{Reason: why.Error(), Code: protocol.CodeOf(why)}, nil) // an empty buffer takes it
		_ = conn.Close()
	}
}

// checkActivated returns an error unless activated listens where clients look.
func checkActivated(activated *os.File, path string) error {
	l, err := net.FileListener(activated)
	if err != nil {
		return fmt.Errorf("the socket from systemd: %w", err)
	}
	defer func() { _ = l.Close() }()
	if ours, err := os.Lstat(l.Addr().String()); err != nil || l.Addr().Network() != "unix" || !isFileAt(path, ours) {
		return fmt.Errorf("systemd listens on %s, but the daemon's socket is %s; ListenStream and TURBO_RUNTIME_DIR must agree", l.Addr(), path)
	}
	return nil
}

// statusLine is for systemctl status. It takes the locks that calls need, so
// the watchdog notices a daemon that is wedged.
func (d *daemon) statusLine() string {
	s := d.status()
	if s.State == protocol.StateDraining {
		return fmt.Sprintf("Draining; calls left: %d", s.Active)
	}
	return fmt.Sprintf("Serving %s; calls so far: %d", s.Collection, s.Calls)
}
