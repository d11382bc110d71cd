//go:build linux && !portable

package main

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

var errNoDescriptors = protocol.Coded(protocol.CodeNoDescriptors, errors.New("the client has too many open files"))

// restoreFileLimit undoes Go's raising of the soft limit on open files, which
// the daemon would otherwise copy to the module. The runtime keeps the caller's
// value to itself and puts it back only on the way into an exec, so we make one
// that fails.
func restoreFileLimit() { _ = syscall.Exec("", nil, nil) }

// haveDescriptors reports whether it is safe to open an os.File. The first one
// starts Go's poller, which ends the process if it cannot get two descriptors.
func haveDescriptors() bool {
	const needed = 4 // the poller's, a socket and a lock
	for range needed {
		fd, err := unix.FcntlInt(uintptr(stderr), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return false
		}
		defer func() { _ = unix.Close(fd) }()
	}
	return true
}
