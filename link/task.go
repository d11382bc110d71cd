package link

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

// A task is one connection from an Ansible process.
type task struct {
	*protocol.Conn
	frames chan protocol.Frame // closed when it has gone
	link   *link
	master *master
}

// Serve serves a task of this user whose first frame, an Attach, has been read. It closes conn.
func (m *Manager) Serve(conn net.Conn, first protocol.Frame) {
	defer func() { _ = conn.Close() }()
	if !m.track() {
		return
	}
	defer m.running.Done()
	ctx, cancel := context.WithCancel(m.ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	t := &task{Conn: protocol.NewConn(conn), frames: make(chan protocol.Frame)}
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	reader.Go(func() { t.read(ctx) })

	for frame, more := first, true; more; frame, more = <-t.frames {
		var err error
		switch frame.Kind {
		case wire.KindAttach:
			err = t.attach(m, frame)
		case wire.KindRequest:
			err = t.request(frame)
		}
		if err != nil {
			return
		}
	}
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
func (t *task) sendHeartbeats() (stop func()) {
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for tick := time.Tick(protocol.WaitInterval); ; {
			select {
			case <-tick:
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

func (t *task) attach(m *Manager, frame protocol.Frame) error {
	defer t.sendHeartbeats()()
	var want wire.Attach
	var ready wire.Ready
	err := frame.Decode(&want)
	if err == nil {
		t.link, t.master, ready, err = m.attach(want)
	}
	if err != nil {
		return t.Write(protocol.KindDecline, protocol.Decline{Code: protocol.CodeOf(err), Reason: err.Error()}, nil)
	}
	return t.Write(wire.KindReady, ready, nil)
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
		_, _ = t.link.send(&request) // a lost host keeps its temporary directory, as with ssh
		return nil
	}
	defer t.sendHeartbeats()()
	result, err := t.commit(&request)
	switch {
	case errors.Is(err, errTaskGone):
		return err
	case errors.Is(err, errUnsent) || (err == nil && result.Stale):
		return t.Write(protocol.KindDecline, protocol.Decline{Code: protocol.CodeLinkLost, Reason: errUnsent.Error(), Retry: true}, nil)
	case err != nil:
		return t.Write(protocol.KindExit, protocol.Exit{Error: err.Error()}, nil)
	}
	return t.Write(wire.KindResult, result, nil)
}

var errTaskGone = errors.New("the task has gone")

func (t *task) commit(request *wire.Request) (*wire.Result, error) {
	if t.master != nil && !t.master.current() {
		t.link.retire()
	}
	if t.link.silence() > pingAfter {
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
			if frame.Kind != wire.KindLeave {
				frame.Kind = wire.KindHangUp
			}
			l.abandon(s, frame.Kind)
			return nil, errTaskGone
		}
		if a.result != nil {
			return a.result, nil
		}
		kind := protocol.KindStdout
		if a.output.Stderr {
			kind = protocol.KindStderr
		}
		_ = t.Write(kind, nil, a.data) // if it has gone, its reader says so
		l.took(s)
	}
}

// lost never wraps its cause: whatever that was, the request had been sent.
func lost(cause error) error {
	switch {
	case errors.Is(cause, protocol.ErrRefused):
		return errors.New(brokeProtocol(cause).Error())
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, errUnsent):
		return errors.New("the connection closed")
	}
	return errors.New(cause.Error())
}
