//go:build !portable

package home

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// Bound reports whether some process has a stream socket bound to path. It
// makes no connection, which would start an activated daemon: the kernel tells
// a datagram socket that the type is wrong only if it finds a live socket there.
func Bound(path string) bool {
	file, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0) // path may be too long for an address
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(file) }()
	datagram, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(datagram) }()
	err = unix.Connect(datagram, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d", file)})
	return errors.Is(err, unix.EPROTOTYPE)
}
