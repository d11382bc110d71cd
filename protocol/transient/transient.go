//go:build linux

// Package transient lets turbod run in a container, where it must leave nothing behind.
//
// There the two programs are in no file system. The link's agent holds them in memory, and lends
// them to any user over an abstract socket. Each user's runtime directory goes with its last daemon.
package transient

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

const prefix = "turbod-link-"

// A Link is DIRECTORY/turbod-link-UID-PID-RANDOM, with the agent's uid and pid. A client is told it in
// TURBO_RUN_LINK, which the hook's stub reads too. It is empty outside a container.
type Link string

// New returns a Link whose agent is this process.
func New() Link {
	return Link(fmt.Sprintf("%s/%s%d-%d-%s", base(), prefix, os.Geteuid(), os.Getpid(), rand.Text()[:12]))
}

// base prefers the one directory that every container has, and that no image includes.
func base() string {
	var info unix.Stat_t
	if unix.Stat("/dev/shm", &info) == nil && info.Mode&0o1777 == 0o1777 && unix.Access("/dev/shm", unix.W_OK) == nil {
		return "/dev/shm"
	}
	return "/tmp"
}

func (l Link) agent() (uid, pid int) {
	_, _ = fmt.Sscanf(filepath.Base(string(l)), prefix+"%d-%d-", &uid, &pid) // no peer has pid 0
	return uid, pid
}

// Socket is where the agent answers each connection with one byte, and the descriptors of turbod and turbo-client.
func (l Link) Socket() string { return "@" + filepath.Base(string(l)) }

// RuntimeDir is this user's.
func (l Link) RuntimeDir() string { return string(l) + "-" + strconv.Itoa(os.Geteuid()) }

// TidiesItself reports whether this user's files are beyond the reach of the agent's Sweep.
func (l Link) TidiesItself() bool {
	uid, _ := l.agent()
	return l != "" && uid != 0 && uid != os.Geteuid()
}

// BorrowDaemon returns turbod, open.
func (l Link) BorrowDaemon() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), l.Socket())
	defer func() { _ = socket.Close() }()
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: l.Socket()}); err != nil {
		return nil, fmt.Errorf("the link's agent has gone: %w", err)
	}
	_, agent := l.agent()
	if _, pid, err := protocol.PeerOf(socket); err != nil || pid != agent {
		return nil, errors.New("the link's agent has gone")
	}
	control := make([]byte, unix.CmsgSpace(2*4))
	_, n, _, _, err := unix.Recvmsg(fd, make([]byte, 1), control, 0)
	for errors.Is(err, unix.EINTR) {
		_, n, _, _, err = unix.Recvmsg(fd, make([]byte, 1), control, 0)
	}
	var programs []int
	if messages, _ := unix.ParseSocketControlMessage(control[:max(n, 0)]); len(messages) == 1 {
		programs, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(programs) == 0 {
		return nil, errors.New("the link's agent has lent no program")
	}
	for _, other := range programs[1:] {
		_ = unix.Close(other)
	}
	unix.CloseOnExec(programs[0])
	return os.NewFile(uintptr(programs[0]), "turbod"), nil
}

// Hold keeps a Link's runtime directory for a daemon. The last release removes it. Any other directory stays.
func Hold(dir string) (release func()) {
	for strings.HasPrefix(filepath.Base(dir), prefix) && rundir.Ensure(dir) == nil {
		held, err := os.Open(dir)
		if err != nil {
			break
		}
		_ = unix.Flock(int(held.Fd()), unix.LOCK_SH)
		locked, _ := held.Stat()
		if now, err := os.Stat(dir); err == nil && os.SameFile(locked, now) {
			return func() {
				_ = held.Close()
				rundir.RemoveUnused(dir)
			}
		}
		_ = held.Close() // another daemon has just removed it
	}
	return func() {}
}

// Sweep removes every Link's runtime directories that no daemon holds, as far as this user may.
func Sweep() {
	dirs, _ := filepath.Glob(base() + "/" + prefix + "*-*-*-*")
	for _, dir := range dirs {
		rundir.RemoveUnused(dir)
	}
}
