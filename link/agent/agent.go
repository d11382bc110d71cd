// Package agent is the host's end of a link. It stands in for sshd: each command runs as a new
// session would run it, through the login shell, in the environment that sshd gave the link. In a
// container it stands in for the tool that started it (container_linux.go).
//
// It ends when it is told to, or when its standard input does.
package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/protocol/conflict"
	"turbod/protocol/inbox"
	"turbod/protocol/room"
)

// tidyTimeout bounds the wait, at the end, for temporary directories to be removed and commands let go.
const tidyTimeout = 5 * time.Second

// An origin starts commands as a new session of the link's carrier would.
type origin interface {
	start(command string, s stdio, term string, extra []*os.File) (*os.Process, error)
	// changed reports whether the link must make way for a new session.
	changed() bool
	// home is wire.Hello's Home.
	home() string
	// holds reports whether the agent itself keeps busy what a task needs.
	holds(conflict.Needs) bool
}

// manners are how a carrier treats a command. The zero value is sshd's.
type manners struct {
	inContainer     bool // its input ends at once, and its death by a signal is told
	nullStdin       bool // without input, it gets /dev/null
	dropsLateOutput bool // nobody waits for a child that holds its output
	sharesSignals   bool // it would be Ansible's own child
}

type agent struct {
	manners
	login    origin
	out      *outbox
	inbox    *inbox.Inbox // nil without a socket
	in       io.Reader
	permit   permit
	received atomic.Bool // since the last heartbeat
	// background is closed once every background request so far is done. Only serve uses it.
	background chan struct{}

	mu       sync.Mutex
	requests map[uint64]*request
	standbys map[string]*standby
}

// Serve runs an agent on in and out. It first prints a line that starts with mark, as start.sh does.
func Serve(in io.Reader, out io.Writer, mark string) error {
	room.StaySmall()
	exact, err := shedLoginScript()
	if err != nil {
		return err
	}
	build, err := holdBuild()
	if err != nil {
		return err
	}
	defer build.release()
	if err := build.giveBack(); err != nil {
		_, err = fmt.Fprintf(out, "\n%s refuse %s %v\n", mark, protocol.CodeOf(err), err)
		return err
	}
	login, err := findLogin(build.client())
	if err != nil {
		return err
	}
	hello := wire.Hello{Client: build.client(), User: login.user, Once: !exact || login.hasRC()}
	defer func() { _ = build.giveBack() }()
	return serve(in, out, mark, login, manners{}, hello, func() { build.pruneOthers(time.Now(), keptBuilds) })
}

// serve completes hello, and calls greeted once that is sent.
func serve(in io.Reader, out io.Writer, mark string, login origin, how manners, hello wire.Hello, greeted func()) error {
	a := &agent{manners: how, login: login, in: in, out: newOutbox(out), background: make(chan struct{}), requests: map[uint64]*request{}, standbys: map[string]*standby{}}
	close(a.background)
	hello.Run, a.inbox = a.relayNotes()
	if _, err := fmt.Fprintf(out, "\n%s hello\n", mark); err != nil {
		return err
	}
	hello.Home = login.home()
	a.out.send(wire.KindHello, hello, nil)
	greeted()

	go a.sendHeartbeats()
	var ending wire.Ending
	err := a.serve(&ending)
	a.end(ending)
	a.out.flush()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Read notes that bytes arrive, so that a long request on a slow network gets heartbeats too.
func (a *agent) Read(p []byte) (int, error) {
	n, err := a.in.Read(p)
	a.received.Store(true)
	return n, err
}

func (a *agent) sendHeartbeats() {
	for range time.Tick(wire.HeartbeatInterval) {
		a.mu.Lock()
		busy := len(a.requests) > 0
		a.mu.Unlock()
		if received := a.received.Swap(false); (busy || received) && a.out.wasQuiet() {
			a.out.send(protocol.KindWait, nil, nil)
			a.out.wasQuiet()
		}
	}
}

// serve never waits for a request, or for the link to take output.
func (a *agent) serve(ending *wire.Ending) error {
	conn := protocol.NewConn(struct {
		io.Reader
		io.Writer
	}{Reader: a})
	var dictionary wire.Unpacker
	for {
		frame, err := conn.Read()
		if err != nil {
			return err
		}
		if frame.Kind == wire.KindEnd {
			return frame.Decode(ending)
		}
		if frame.Kind == wire.KindRequest {
			r := a.newRequest()
			if err := frame.Decode(&r.Request); err != nil {
				return err
			}
			if err := dictionary.Unpack(&r.Request, frame.Data); err != nil {
				return err
			}
			a.start(r)
			continue
		}
		var stream wire.Stream
		if err := frame.Decode(&stream); err != nil {
			return err
		}
		a.mu.Lock()
		r := a.requests[stream.ID]
		a.mu.Unlock()
		if r != nil {
			r.control(frame.Kind, frame.Data)
		}
	}
}

func (a *agent) start(r *request) {
	a.mu.Lock()
	a.requests[r.ID] = r
	a.mu.Unlock()
	earlier, done := a.background, make(chan struct{})
	if r.Background {
		a.background = done
	}
	go func() {
		defer close(done)
		<-earlier
		result := r.run()
		r.release()
		a.mu.Lock()
		delete(a.requests, r.ID)
		a.mu.Unlock()
		if r.Background {
			a.out.hold(wire.KindResult, result, nil)
		} else {
			a.out.send(wire.KindResult, result, nil)
		}
	}()
}
