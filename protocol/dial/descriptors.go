package dial

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"turbod/protocol/system"
)

// HideDescriptors marks every inherited descriptor above 2 close-on-exec. Go
// would pass them on, and a child that holds a caller's pipe keeps that caller
// waiting. restore undoes it, for a module that runs cold after all.
func HideDescriptors() (restore func()) {
	var hidden []uintptr
	dir, _ := os.Open(system.Descriptors)
	names, _ := dir.Readdirnames(0) // on macOS, os.ReadDir may stop at one that it cannot examine
	_ = dir.Close()
	for _, name := range names {
		fd, err := strconv.Atoi(name)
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
