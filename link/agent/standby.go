package agent

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
)

// standbyTimeout is how long a session waits for the command that was announced.
const standbyTimeout = 2 * time.Second

// A session is a login shell that has been started, and our ends of its descriptors.
type session struct {
	stdio
	shell *os.Process
}

// A standby is a session that was started ahead of its command; see wire.Standby.
type standby struct {
	session
	socket    *os.File // its descriptor 3
	expiry    *time.Timer
	readsNull bool
}

func (r *request) readsNull() bool { return r.nullStdin && len(r.Stdin.Bytes) == 0 }

func (r *request) startSession(command string, extra ...*os.File) (s session, err error) {
	open := openPipes
	if r.Terminal {
		open = openTerminal
	} else if r.readsNull() {
		open = openWithoutInput
	}
	if s.stdio, err = open(); err == nil {
		s.shell, err = r.login.start(command, s.stdio, r.Term, extra)
	}
	closeAll(s.theirs)
	if err != nil {
		closeAll(s.ours)
	}
	return s, err
}

func (r *request) startStandby() *standby {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	_ = syscall.SetNonblock(pair[0], true)
	ours, theirs := os.NewFile(uintptr(pair[0]), "standby"), os.NewFile(uintptr(pair[1]), "standby")
	started, err := r.startSession(r.Standby.Command, theirs)
	_ = theirs.Close()
	if err != nil {
		_ = ours.Close()
		return nil
	}
	return &standby{session: started, socket: ours, readsNull: r.readsNull()}
}

// standBy starts the session that the request announces. If that fails, its command gets a new one.
func (r *request) standBy() {
	s, token := r.startStandby(), r.Standby.Token
	if s == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.standbys[token] = s
	s.expiry = time.AfterFunc(standbyTimeout, func() { r.dismissStandby(token) })
}

func (a *agent) dismissStandby(token string) {
	if unused := a.takeStandby(token); unused != nil {
		_ = unused.socket.Close()
		unused.dismiss()
	}
}

func (a *agent) takeStandby(token string) *standby {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.standbys[token]
	if s != nil {
		s.expiry.Stop()
		delete(a.standbys, token)
	}
	return s
}

// begin returns the session that runs command now: the one that stands by, or else a new one.
func (r *request) begin(command string) (session, error) {
	if started, running := r.handOver(r.Standby); running {
		return started, nil
	}
	return r.startSession(command)
}

func (r *request) handOver(want *wire.Standby) (_ session, running bool) {
	if want == nil {
		return session{}, false
	}
	s := r.takeStandby(want.Token)
	if s != nil && s.readsNull != r.readsNull() { // the module is pipelined after all
		_ = s.socket.Close()
		go s.dismiss()
		s = nil
	}
	if s == nil {
		s = r.startStandby()
	}
	if s == nil {
		return session{}, false
	}
	defer func() { _ = s.socket.Close() }()
	if tell(s.socket, want) != nil {
		go s.dismiss()
		return session{}, false
	}
	return s.session, true
}

type socket interface {
	io.ReadWriter
	SetDeadline(time.Time) error
}

// tell gives the handover once the other end is ready. A shell that closes descriptor 3 ends at
// once; one whose script fills the terminal never gets ready.
func tell(to socket, want *wire.Standby) error {
	_ = to.SetDeadline(time.Now().Add(standbyTimeout))
	_, err := io.ReadFull(to, make([]byte, 1))
	if err == nil && want.Needs != "" {
		err = unix.Access(want.Needs, unix.X_OK)
	}
	if err == nil {
		_, err = io.WriteString(to, want.Handover)
	}
	return err
}

// dismiss lets the login script finish.
func (s session) dismiss() {
	for _, output := range s.ours[1:] {
		if output != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
		}
	}
	_, _ = s.shell.Wait()
	closeAll(s.ours)
}
