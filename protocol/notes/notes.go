// Package notes tells a run what happened to its calls.
//
// A run listens on an abstract Unix socket, which every user can reach and which
// needs no clean-up. It is named NAME/TOKEN: anyone can list the socket's NAME,
// and only those who were told the TOKEN are believed. macOS has no abstract sockets,
// so in the portable build it is the file /tmp/NAME.
package notes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/system"
)

const (
	prefix  = "turbod-run-"
	backlog = 4096
	// sendTimeout keeps a stopped run from delaying anyone. The socket's buffer holds hundreds of notes.
	sendTimeout = 100 * time.Millisecond
)

// Listen returns the listening socket and the name of a new run.
func Listen() (socket *os.File, run string, err error) {
	run = prefix + rand.Text() + "/" + rand.Text()
	socket, err = open(run, func(fd int, address unix.Sockaddr) error {
		return errors.Join(unix.Bind(fd, address), unix.Listen(fd, backlog))
	})
	return socket, run, err
}

// Remove takes away the file of a run's socket, if it has one.
func Remove(run string) {
	if address, ok := addressOf(run); ok && system.Portable {
		_ = os.Remove(address)
	}
}

// A Sender is an open connection to a run. It is safe for concurrent use.
type Sender struct {
	PID int // of the process that made the run's socket

	run    string
	socket *os.File
	conn   *protocol.Conn
}

// Dial connects to run. It never waits.
func Dial(run string) (*Sender, error) {
	socket, err := open(run, unix.Connect)
	if err != nil {
		return nil, err
	}
	_, pid, _ := protocol.PeerOf(socket) // it is only shown
	return &Sender{PID: pid, run: run, socket: socket, conn: protocol.NewConn(socket)}, nil
}

// Send is best effort: a run that has gone or does not read loses the note.
func (s *Sender) Send(note protocol.Note) {
	note.Run = s.run
	_ = s.socket.SetWriteDeadline(time.Now().Add(sendTimeout))
	_ = s.conn.Write(protocol.KindNote, note, nil)
}

// Relay is Send for a process that passes on thousands of notes, and must lose none to a run
// that is only short of CPU. It gives up for good on one that is stuck.
func (s *Sender) Relay(note protocol.Note) {
	note.Run = s.run
	_ = s.socket.SetWriteDeadline(time.Now().Add(protocol.Patience))
	if errors.Is(s.conn.Write(protocol.KindNote, note, nil), os.ErrDeadlineExceeded) {
		s.Close()
	}
}

// Wait returns when the run has ended, or s is closed. All that a run can say is that the daemon
// is in a task's way, and then Wait calls stop.
func (s *Sender) Wait(stop func()) {
	s.conn.Reserve = protocol.AtMost(0) // a run sends only empty frames
	for frame, err := s.conn.Read(); err == nil; frame, err = s.conn.Read() {
		if frame.Kind == protocol.KindStop {
			stop()
		}
	}
}

// Close ends the connection.
func (s *Sender) Close() { _ = s.socket.Close() }

// Send delivers one note to run, if there is one and it listens.
func Send(run string, note protocol.Note) {
	if s, err := Dial(run); err == nil {
		s.Send(note)
		s.Close()
	}
}

// MakeWay has run stop its daemons that would be in the way of work, a payload or a command.
func MakeWay(run string, work []byte) {
	if s, err := Dial(run); err == nil {
		defer s.Close()
		_ = s.socket.SetDeadline(time.Now().Add(protocol.MakeWayTimeout))
		if s.conn.Write(protocol.KindMakeWay, nil, work) == nil {
			_, _ = io.ReadFull(s.socket, make([]byte, 1))
		}
	}
}

func addressOf(run string) (address string, isRun bool) {
	name, _, _ := strings.Cut(run, "/")
	if system.Portable {
		return "/tmp/" + name, strings.HasPrefix(name, prefix) // $TMPDIR may be too long, and may change on the way
	}
	return "@" + name, strings.HasPrefix(name, prefix)
}

func open(run string, use func(fd int, address unix.Sockaddr) error) (*os.File, error) {
	address, isRun := addressOf(run)
	if !isRun {
		return nil, errors.New("that is not the name of a run")
	}
	fd, err := system.Socket()
	if err == nil {
		if err = unix.SetNonblock(fd, true); err == nil {
			err = use(fd, &unix.SockaddrUnix{Name: address})
		}
		if err == nil {
			return os.NewFile(uintptr(fd), address), nil
		}
		_ = unix.Close(fd)
	}
	return nil, fmt.Errorf("the run's socket: %w", err)
}
