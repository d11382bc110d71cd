//go:build linux

package dial

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/rundir"
	"turbod/protocol/transient"
)

// The handshake between a starting client and `turbod serve --spawned`.
const (
	// ReadyFD is a socket on which the daemon writes one line: Ready, Again
	// or its error. The client closes its end when its call is answered.
	ReadyFD = 3
	// StartLockFD is the start lock, which the daemon closes once it listens.
	StartLockFD = 4

	Ready = "ready"
	Again = "again" // it lost a race that the client should simply run again
)

var errSilent = errors.New("it exited without a word")

// spawn starts turbod, detached, and waits until it listens. The daemon
// outlives the task, so it gets none of the task's descriptors or environment.
func spawn(turbod program, place rundir.Place, ttl *time.Duration, lock *os.File) (*os.File, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = null.Close() }()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("socketpair: %w", err)
	}
	ours := os.NewFile(uintptr(pair[0]), "readiness")

	argv := []string{turbod.name, "serve", "--collection", place.Collection}
	if ttl != nil {
		argv = append(argv, "--ttl", ttl.String())
	}
	restore := HideDescriptors()
	pid, err := syscall.ForkExec(turbod.path(), append(argv, "--spawned", place.Session),
		&syscall.ProcAttr{
			Dir:   "/",
			Env:   []string{"TURBO_RUNTIME_DIR=" + place.Dir},
			Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), ReadyFD: uintptr(pair[1]), StartLockFD: lock.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	restore()
	_ = unix.Close(pair[1])
	if err != nil {
		err = fmt.Errorf("run %s: %w", turbod.name, err)
	} else if err = awaitReady(ours); err != nil {
		// Still our unreaped child, so the pid is safe. If we go cold, the
		// module must not find a child that it never started.
		_ = unix.Kill(pid, unix.SIGKILL)
		_, _ = unix.Wait4(pid, nil, 0, nil)
	}
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}

func awaitReady(f *os.File) error {
	var line string
	var err error
	// The second look is for when it was we who were stopped. A ready daemon may
	// have other clients by now, and must not be killed.
	for _, timeout := range []time.Duration{StartPatience, lastLook} {
		_ = f.SetReadDeadline(time.Now().Add(timeout))
		if line, err = bufio.NewReader(f).ReadString('\n'); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	switch line = strings.TrimSpace(line); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it was not ready after %s", StartPatience)
	case line == Ready:
		return nil
	case line == Again:
		return ErrRetry
	case line == "":
		return errSilent
	}
	return errors.New(line)
}

// A program is run by its path, or else through an open file.
type program struct {
	name string
	file *os.File
}

func (p program) path() string {
	if p.file == nil {
		return p.name
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), p.file.Fd()) // not self: the child moves its descriptors first
}

func (p program) close() { _ = p.file.Close() } // it may be nil

// findDaemon prefers the turbod that was installed with this client.
func findDaemon(link transient.Link) (p program, err error) {
	if link == "" {
		p.name, err = find("turbod", "turbo-client")
	} else {
		p.name = "turbod"
		p.file, err = link.BorrowDaemon()
	}
	return p, err
}
