package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

// A stubDaemon makes the floor. It listens where the collection's daemon would, runs the first
// payload that its site ever sends on the real Python, and answers every call with that output.
// So the controller and the client do all of their work for the real task, on a result of the real size, and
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
		// Side by side, because a call that warms ahead of a task may stay open.
		var connections errgroup.Group
		for {
			socket, err := listener.Accept()
			if err != nil {
				d.done <- connections.Wait()
				return
			}
			connections.Go(func() error {
				defer socket.Close()
				if err := d.serve(ctx, s, protocol.NewConn(socket)); err != nil {
					return fmt.Errorf("the floor's daemon: %w", err)
				}
				return nil
			})
		}
	}()
	return d, nil
}

func (d *stubDaemon) serve(ctx context.Context, s *site, conn *protocol.Conn) error {
	request, err := conn.Read()
	if err != nil {
		return nil // Someone only looked whether a daemon listens.
	}
	_ = conn.Write(protocol.KindOffer, nil, nil) // Read fails too.
	frame, fds, err := conn.ReadFiles()
	if err != nil {
		return nil // It was only warming ahead. The count of calls shows if it was not.
	}
	var streams []*os.File
	for _, fd := range fds {
		streams = append(streams, os.NewFile(uintptr(fd), "stream"))
		defer streams[len(streams)-1].Close()
	}
	if frame.Kind != protocol.KindCommit || len(fds) < protocol.MinCommitFiles {
		return fmt.Errorf("got frame %d, want a commit", frame.Kind)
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
	_, err = streams[1].Write(s.answer)
	return cmp.Or(err, conn.Write(protocol.KindExit, protocol.Exit{}, nil))
}

func (d *stubDaemon) close() error {
	_ = d.listener.Close()
	return <-d.done
}
