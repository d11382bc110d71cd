package daemon

import (
	"fmt"
	"os"
	"time"

	"turbod/protocol"
	"turbod/reaper"
)

// serveOps answers one ops request. None of them takes a hold, so none moves the deadline.
func (d *daemon) serveOps(p *peer, frame protocol.Frame) {
	_ = p.socket.SetWriteDeadline(time.Now().Add(requestTimeout))
	if err := d.applyOpsRequest(frame); err != nil {
		_ = p.Write(protocol.KindDecline, protocol.Decline{Reason: err.Error()}, nil)
		return
	}
	_ = p.Write(protocol.KindStatus, d.status(), nil)
}

func (d *daemon) applyOpsRequest(frame protocol.Frame) error {
	switch frame.Kind {
	case protocol.KindStatus:
	case protocol.KindStop:
		d.drain("turbod stop was run")
	case protocol.KindReload:
		d.reload("turbod reload was run")
	case protocol.KindCancel:
		var cancel protocol.Cancel
		if err := frame.Decode(&cancel); err != nil {
			return err
		}
		if !d.calls.cancel(cancel.ID, errCancelled) {
			return fmt.Errorf("no call %d is running", cancel.ID)
		}
	default:
		return fmt.Errorf("this daemon (build %s) does not know request %d", protocol.Build(), frame.Kind)
	}
	return nil
}

func (d *daemon) status() protocol.Status {
	s := protocol.Status{Summary: d.home.Summary(os.Geteuid()), Processes: d.pool.Processes()}
	s.ExitsIn, s.RSS = d.idle.Remaining().Seconds(), reaper.RSS(os.Getpid())
	s.PSS = reaper.PSS(os.Getpid())
	d.calls.describe(&s)
	s.HeldBy = d.runs.holders()
	for _, process := range s.Processes {
		s.PSS += process.PSS
		if s.RSS += process.RSS; process.Role != protocol.RoleBase && process.Role != protocol.RoleTemplate {
			s.Workers++
		}
	}
	d.journal.describe(&s)
	switch {
	case d.serving.Err() != nil:
		s.State = protocol.StateDraining
	case len(s.Running) > 0:
		s.State = protocol.StateBusy
	default:
		s.State = protocol.StateIdle
	}
	return s
}
