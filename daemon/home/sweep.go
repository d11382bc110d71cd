package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol/rundir"
)

// Sweep removes the homes of a collection's dead daemons, and returns their
// records. The caller holds the socket lock, so no other home is half made.
func Sweep(place rundir.Place) []Record {
	var dead []Record
	entries, _ := os.ReadDir(place.Dir)
	for _, entry := range entries {
		h := &Home{Dir: filepath.Join(place.Dir, entry.Name())}
		if !strings.HasPrefix(h.Dir, place.HomePrefix()) || h.Alive() {
			continue
		}
		if h.read() {
			dead = append(dead, h.Record)
		}
		_ = Remove(h.Dir) // the next daemon tries again
	}
	return dead
}

// Clear removes what a killed daemon left: its home, and its socket unless
// that is systemd's or a successor's.
func (h *Home) Clear() error {
	err := Remove(h.Dir)
	if h.Activated {
		return err
	}
	lock, openErr := os.OpenFile(h.Place().SocketLock(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if openErr != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if !rundir.Held(lock) && !Bound(h.Place().Socket()) { // our shared lock now keeps a successor waiting
		_ = unix.Unlink(h.Place().Socket()) // if this fails, the successor replaces it
	}
	return err
}

// Bound reports whether some process has a stream socket bound to path. It
// makes no connection, which would start an activated daemon: the kernel tells
// a datagram socket that the type is wrong only if it finds a live socket there.
func Bound(path string) bool {
	file, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0) // path may be too long for an address
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(file) }()
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(probe) }()
	err = unix.Connect(probe, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d", file)})
	return errors.Is(err, unix.EPROTOTYPE)
}
