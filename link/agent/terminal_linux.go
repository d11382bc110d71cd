package agent

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func openTerminal() (s stdio, err error) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return s, err
	}
	s.ours = [3]*os.File{master, master}
	err = control(master, func(fd int) error {
		number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		if err != nil {
			return err
		}
		s.tty = "/dev/pts/" + strconv.Itoa(int(number))
		return unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	})
	if err != nil {
		return s, err
	}
	fd, err := unix.Open(s.tty, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == nil {
		slave := os.NewFile(uintptr(fd), s.tty)
		s.theirs = [3]*os.File{slave, slave, slave}
	}
	return s, err
}

// growPipe lets a payload leave in one write. It is only a hint.
func growPipe(pipe *os.File, size int) {
	_ = control(pipe, func(fd int) error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, min(size, 1<<20))
		return err
	})
}
