package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

// A stubDaemon makes the floor. It listens where the collection's daemon would, runs the first
// payload that its site ever sends on the real Python, and answers every call with that output.
// So the controller does all of its work for the real task, on a result of the real size, and
// nothing of turbod's daemon or workers is in the figure.
type stubDaemon struct {
	listener net.Listener
	calls    atomic.Int64
	done     chan error
}

func startStub(ctx context.Context, s *site) (*stubDaemon, error) {
	listener, err := net.Listen("unix", rundir.Place{Dir: s.path("run"), Collection: s.collection}.Socket())
	if err != nil {
		return nil, err
	}
	d := &stubDaemon{listener: listener, done: make(chan error, 1)}
	go func() {
		var failure error
		for {
			socket, err := listener.Accept()
			if err != nil {
				d.done <- failure
				return
			}
			if err := d.serve(ctx, s, protocol.NewConn(socket)); err != nil {
				failure = errors.Join(failure, fmt.Errorf("the floor's daemon: %w", err))
			}
			_ = socket.Close()
		}
	}()
	return d, nil
}

func (d *stubDaemon) serve(ctx context.Context, s *site, conn *protocol.Conn) error {
	request, err := conn.Read()
	if errors.Is(err, io.EOF) {
		return nil // Someone only looked whether a daemon listens.
	}
	if err := cmp.Or(err, conn.Write(protocol.KindOffer, nil, nil)); err != nil {
		return err
	}
	if frame, err := conn.Read(); err != nil || frame.Kind != protocol.KindCommit {
		return cmp.Or(err, fmt.Errorf("got frame %d, want a commit", frame.Kind))
	}
	if s.answer == nil {
		var call protocol.Call
		if err := request.Decode(&call); err != nil {
			return err
		}
		cmd := s.command(ctx, call.Python)
		cmd.Env, cmd.Stdin = call.Env, bytes.NewReader(request.Data)
		out, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("record the answer: %w\n%s", err, out)
		}
		s.answer = out
	}
	d.calls.Add(1)
	return cmp.Or(conn.Write(protocol.KindStdout, nil, s.answer), conn.Write(protocol.KindExit, protocol.Exit{}, nil))
}

func (d *stubDaemon) close() error {
	_ = d.listener.Close()
	return <-d.done
}
