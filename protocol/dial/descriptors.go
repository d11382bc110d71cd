package dial

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// HideDescriptors marks every inherited descriptor above 2 close-on-exec. Go
// would pass them on, and a child that holds a caller's pipe keeps that caller
// waiting. restore undoes it, for a module that runs cold after all.
func HideDescriptors() (restore func()) {
	var hidden []uintptr
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= 2 {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.CloseOnExec(fd)
			hidden = append(hidden, uintptr(fd))
		}
	}
	return func() {
		for _, fd := range hidden {
			_, _ = unix.FcntlInt(fd, unix.F_SETFD, 0)
		}
	}
}
