// Package inbox serves a run's socket, in the helper and in an agent. It takes the notes that
// package notes sends, and stops the daemons that are connected when they are in a task's way.
//
// It stands apart because it needs package net, which would slow the client's start.
package inbox

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"turbod/protocol"
	"turbod/protocol/conflict"
	"turbod/protocol/listen"
	"turbod/protocol/notes"
)

const (
	maxNote      = 8 << 10
	maxStrangers = 1024 // open connections of other users, which each daemon under become has
	closeTimeout = time.Second
)

// Handlers are called from many goroutines at once.
type Handlers struct {
	Note func(protocol.Note)
	// Other, if set, gets each connection of our own user that does not start
	// with a note. The connection is closed when it returns.
	Other func(socket *net.UnixConn, first protocol.Frame)
}

// An Inbox serves one run's socket. A daemon's connection to it is that run's hold on the daemon.
type Inbox struct {
	run      string
	handlers Handlers
	listener net.Listener
	accepted chan struct{} // closed when the last connection has been taken
	readers  sync.WaitGroup

	mu        sync.Mutex
	open      map[*net.UnixConn]*peer
	strangers int // how many of those are other users'
	closing   bool
}

// Serve takes over socket, on which run listens.
func Serve(socket *os.File, run string, handlers Handlers) (*Inbox, error) {
	listener, err := listen.On(socket, nil)
	if err != nil {
		return nil, fmt.Errorf("the run's socket: %w", err)
	}
	in := &Inbox{run: run, handlers: handlers, listener: listener, accepted: make(chan struct{}), open: map[*net.UnixConn]*peer{}}
	go in.accept()
	return in, nil
}

// Close delivers every note that has been sent, and ends every connection.
func (in *Inbox) Close() {
	in.mu.Lock()
	in.closing = true
	in.mu.Unlock()
	// Connections are accepted in order, so one of our own marks the end of those that wait.
	if last, err := net.Dial("unix", in.listener.Addr().String()); err == nil {
		select {
		case <-in.accepted:
		case <-time.After(closeTimeout):
		}
		_ = last.Close()
	}
	notes.Remove(in.run)
	_ = in.listener.Close()
	<-in.accepted

	in.mu.Lock()
	for socket := range in.open {
		_ = socket.SetReadDeadline(time.Now()) // on macOS, CloseRead would drop what has arrived
	}
	in.mu.Unlock()
	read := make(chan struct{})
	go func() { in.readers.Wait(); close(read) }()
	select {
	case <-read:
	case <-time.After(closeTimeout):
	}
}

func (in *Inbox) accept() {
	defer close(in.accepted)
	for conn := range listen.Connections(in.listener) {
		if !in.admit(conn.(*net.UnixConn)) {
			return
		}
	}
}

// admit reports false for the connection with which Close marks the end.
func (in *Inbox) admit(socket *net.UnixConn) bool {
	from := &peer{closed: make(chan struct{})}
	from.uid, from.pid, _ = protocol.PeerOf(socket) // an unknown peer is a stranger
	own := from.isOwn()
	in.mu.Lock()
	defer in.mu.Unlock()
	if !own && in.strangers >= maxStrangers {
		_ = socket.Close()
		return true
	}
	if in.open[socket] = from; !own {
		in.strangers++
	}
	in.readers.Go(func() {
		in.read(socket, from)
		_ = socket.Close()
		in.mu.Lock()
		defer in.mu.Unlock()
		if delete(in.open, socket); !own {
			in.strangers--
		}
		close(from.closed)
	})
	return !in.closing || !own || from.pid != os.Getpid()
}

func (in *Inbox) read(socket *net.UnixConn, from *peer) {
	conn, own := protocol.NewConn(draining{socket}), from.isOwn()
	if !own {
		conn.Reserve = protocol.AtMost(maxNote)
	}
	frame, err := conn.Read()
	if err == nil && frame.Kind == protocol.KindMakeWay && (own || from.uid == 0) {
		in.makeWay(conflict.Of(frame.Data), from)
		return
	}
	if err == nil && frame.Kind != protocol.KindNote && own && in.handlers.Other != nil {
		in.handlers.Other(socket, frame)
		return
	}
	for ; err == nil && frame.Kind == protocol.KindNote; frame, err = conn.Read() {
		var note protocol.Note
		if frame.Decode(&note) != nil || subtle.ConstantTimeCompare([]byte(note.Run), []byte(in.run)) != 1 {
			return
		}
		in.handlers.Note(note)
	}
}

// A draining socket goes on past its read deadline, to the end of what has arrived.
type draining struct{ *net.UnixConn }

func (d draining) Read(p []byte) (n int, err error) {
	if n, err = d.UnixConn.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if raw, err := d.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) }) // the descriptor does not block
	}
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
