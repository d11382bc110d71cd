// Package ops is the operator's side of a daemon: finding it, asking it, ending it.
// Nothing here starts a daemon or moves its deadline.
package ops

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"turbod/daemon/home"
	"turbod/protocol"
	"turbod/protocol/rundir"
)

// patience is the silence after which a daemon counts as unresponsive.
const patience = time.Second

// A Daemon is one live daemon.
type Daemon struct {
	*home.Home
	UID int
}

// Find returns the live daemons in uid's runtime directory, by collection and age.
func Find(dir string, uid int) ([]Daemon, error) {
	if err := rundir.Check(dir, uid); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	homes, err := home.Find(dir)
	var daemons []Daemon
	for _, h := range homes {
		daemons = append(daemons, Daemon{h, uid})
	}
	slices.SortFunc(daemons, func(a, b Daemon) int {
		return cmp.Or(cmp.Compare(a.Collection, b.Collection), a.Started.Compare(b.Started))
	})
	return daemons, err
}

// Ask sends one request and returns the daemon's status after it.
func (d Daemon) Ask(kind protocol.Kind, body any) (status protocol.Status, err error) {
	socket, err := rundir.Connect(d.OpsSocket(), d.UID, patience)
	if err != nil {
		return status, err
	}
	defer func() { _ = socket.Close() }()
	_ = socket.SetDeadline(time.Now().Add(patience))
	conn := protocol.NewConn(socket)
	if err := conn.Write(kind, body, nil); err != nil {
		return status, err
	}
	frame, err := conn.Read()
	if err != nil {
		return status, err
	}
	if frame.Kind == protocol.KindDecline {
		var decline protocol.Decline
		if err := frame.Decode(&decline); err != nil {
			return status, err
		}
		return status, errors.New(decline.Reason)
	}
	err = frame.Decode(&status)
	return status, err
}

// List asks all daemons at once, and leaves out those that have ended meanwhile.
func List(daemons []Daemon) []protocol.Summary {
	list := make([]protocol.Summary, len(daemons))
	var asking sync.WaitGroup
	for i, d := range daemons {
		asking.Go(func() {
			if status, err := d.Ask(protocol.KindStatus, nil); err == nil {
				list[i] = status.Summary
			} else if !rundir.Absent(err) && d.Alive() {
				list[i] = d.Summary(d.UID)
				list[i].State = protocol.StateUnresponsive
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(list, func(s protocol.Summary) bool { return s.State == "" })
}
