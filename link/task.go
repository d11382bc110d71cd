package link

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

// A task is one connection from an Ansible process.
type task struct {
	*protocol.Conn
	frames  chan protocol.Frame // closed when it has gone
	manager *Manager
	link    *link
	leaving []func() // what to do then
	// becomeInTransit is set while a command under become is on its way, and so cannot have prompted.
	becomeInTransit atomic.Bool
}

// Serve serves a task of this user whose first frame has been read. It closes conn.
func (m *Manager) Serve(conn net.Conn, first protocol.Frame) {
	defer func() { _ = conn.Close() }()
	if !m.track() {
		return
	}
	defer m.running.Done()
	if first.Kind == wire.KindSentinel {
		m.sentinel.set(conn)
		<-m.ctx.Done()
		return
	}
	m.tasks.Add(1)
	defer m.tasks.Add(-1)
	ctx, cancel := context.WithCancel(m.ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	t := &task{Conn: protocol.NewConn(conn), frames: make(chan protocol.Frame), manager: m}
	defer func() {
		for _, undo := range t.leaving {
			undo()
		}
	}()
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	reader.Go(func() { t.read(ctx) })

	for frame, more := first, true; more; frame, more = <-t.frames {
		if t.serve(frame) != nil {
			return
		}
	}
}

func (t *task) serve(frame protocol.Frame) error {
	t.manager.requests.Add(1)
	defer t.manager.requests.Add(-1)
	switch frame.Kind {
	case wire.KindAttach:
		return t.attach(frame)
	case wire.KindRequest:
		return t.request(frame)
	case wire.KindAside:
		return t.stepAside(frame)
	case wire.KindReset:
		defer t.sendHeartbeats(nil)()
		t.manager.endLoggedOut("")
		return t.Write(wire.KindResult, wire.Result{}, nil)
	case wire.KindVacate:
		defer t.sendHeartbeats(nil)()
		t.manager.vacate()
		return t.Write(wire.KindResult, wire.Result{}, nil)
	}
	return nil
}

func (t *task) read(ctx context.Context) {
	defer close(t.frames)
	for {
		frame, err := t.Read()
		if err != nil {
			return
		}
		select {
		case t.frames <- frame:
		case <-ctx.Done():
			return
		}
	}
}

// sendHeartbeats lets the task tell a slow host from a stopped helper, until stop is called.
// While excused holds it sends empty output, which also keeps become's prompt from timing out.
func (t *task) sendHeartbeats(excused func() bool) (stop func()) {
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for tick := time.Tick(protocol.WaitInterval); ; {
			select {
			case <-tick:
				if excused != nil && excused() {
					_ = t.Write(protocol.KindStdout, nil, nil)
					continue
				}
				_ = t.Write(protocol.KindWait, nil, nil)
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		sender.Wait()
	}
}

func (t *task) attach(frame protocol.Frame) error {
	defer t.sendHeartbeats(nil)()
	var want wire.Attach
	err := frame.Decode(&want)
	if err == nil {
		err = t.take(want)
	}
	if err != nil {
		return t.Write(protocol.KindDecline, protocol.Decline{Code: protocol.CodeOf(err), Reason: err.Error()}, nil)
	}
	ready, _ := t.link.attach()
	return t.Write(wire.KindReady, ready, nil)
}

// take gives the task a link.
func (t *task) take(want wire.Attach) error {
	l, err := t.manager.attach(want)
	if err != nil {
		return err
	}
	t.link = l
	if ready, _ := l.attach(); ready.Once {
		t.leaving = append(t.leaving, func() { l.retire(wire.EndSession) })
	}
	return nil
}

// request answers with a Result; with a Decline, if nothing was done; or with an Exit, if that is unknown.
func (t *task) request(frame protocol.Frame) error {
	var request wire.Request
	if err := frame.Decode(&request); err != nil {
		return err
	}
	if err := new(wire.Unpacker).Unpack(&request, frame.Data); err != nil {
		return err
	}
	if t.link == nil {
		return errors.New("a request came before an attach")
	}
	if request.Background {
		return t.passOn(&request)
	}
	l := t.link
	t.becomeInTransit.Store(request.After != "")
	// ssh would give an upload any time, but not a command whose host has fallen silent.
	defer t.sendHeartbeats(func() bool {
		return t.becomeInTransit.Load() && (len(request.Chores) > 0 || l.silence() < 2*wire.HeartbeatInterval)
	})()
	t.manager.retireIfOutdated(l)
	result, err := t.commit(&request)
	l.config.carrier.used(t.manager, l.config.host)
	switch {
	case errors.Is(err, errTaskGone):
		return err
	case errors.Is(err, errUnsent) || (err == nil && result.Stale):
		return t.Write(protocol.KindDecline, protocol.Decline{Code: protocol.CodeLinkLost, Reason: errUnsent.Error(), Retry: true}, nil)
	case err != nil && request.Command != "" && l.diedWithContainer():
		result = &wire.Result{Status: l.exitStatus}
	case err != nil:
		return t.Write(protocol.KindExit, protocol.Exit{Error: err.Error()}, nil)
	}
	return t.Write(wire.KindResult, result, nil)
}

// passOn sends a background request. The task waits to hear that its chores are on their way, since
// the next task could end the link first, and they would then need a session beside that task's.
func (t *task) passOn(request *wire.Request) error {
	if len(request.Chores) == 0 {
		_, _ = t.link.send(request) // a standby only saves time
		return nil
	}
	defer t.sendHeartbeats(nil)()
	if _, err := t.link.send(request); err != nil {
		t.removeWithoutLink(request.Chores)
	}
	return t.Write(wire.KindResult, wire.Result{}, nil)
}

// removeWithoutLink is for a link that has ended just after a task's last command.
// A lost host keeps the temporary directory, as with ssh.
func (t *task) removeWithoutLink(chores []wire.Chore) {
	endNow([]*link{t.link}, wire.EndLink) // sshd may allow only one session at a time
	for _, chore := range chores {
		if chore.Op == wire.OpRemove && !t.link.loggedOut() && !strings.ContainsAny(chore.Path, `'\!`) {
			ctx, cancel := context.WithTimeout(t.manager.ctx, startTimeout)
			_ = t.link.config.carrier.session(ctx, "rm -f -r '"+chore.Path+"'").Run()
			cancel()
		}
	}
}

var errTaskGone = errors.New("the task has gone")

// commit sends a request and relays its answers, after a ping if the link has long been silent.
// A container may have been restarted at any moment.
func (t *task) commit(request *wire.Request) (*wire.Result, error) {
	if t.link.silence() > pingAfter || t.link.config.route.isContainer {
		if _, err := t.exchange(new(wire.Request)); errors.Is(err, errTaskGone) {
			return nil, err
		} else if err != nil {
			return nil, errUnsent
		}
	}
	return t.exchange(request)
}

func (t *task) exchange(request *wire.Request) (*wire.Result, error) {
	l := t.link
	s, err := l.send(request)
	if err != nil {
		return nil, err
	}
	for {
		var a answer
		select {
		case a = <-s.frames:
		case <-l.ctx.Done():
			if len(s.frames) == 0 {
				return nil, lost(context.Cause(l.ctx))
			}
			continue
		case frame, there := <-t.frames:
			if there && frame.Kind == wire.KindInput {
				l.tell(s, wire.KindInput, frame.Data)
				continue
			}
			if !there {
				frame.Kind = t.manager.sentinel.abandonKind()
			} else if frame.Kind != wire.KindLeave {
				frame.Kind = wire.KindHangUp
			}
			l.abandon(s, frame.Kind)
			return nil, errTaskGone
		}
		if a.result != nil {
			return a.result, nil
		}
		t.becomeInTransit.Store(false)
		kind := protocol.KindStdout
		if a.output.Stderr {
			kind = protocol.KindStderr
		}
		_ = t.Write(kind, nil, a.data) // if it has gone, its reader says so
		l.took(s)
	}
}

// lost words why a link ended under a request. It wraps nothing, or errUnsent could have that run again.
func lost(cause error) error {
	switch {
	case errors.Is(cause, protocol.ErrRefused):
		return errors.New(brokeProtocol(cause).Error())
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, errUnsent):
		return errors.New("the connection closed")
	}
	return errors.New(cause.Error())
}
