package harness

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// StartOnTerminal makes cmd the foreground job of a new terminal, and returns its keyboard and screen.
func (s *Sandbox) StartOnTerminal(cmd *exec.Cmd) (*Process, *os.File) {
	s.t.Helper()
	console, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(s.t, err)
	s.t.Cleanup(func() { _ = console.Close() })
	must(s.t, unix.IoctlSetPointerInt(int(console.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(console.Fd()), unix.TIOCGPTN)
	must(s.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(s.t, err)
	defer func() { _ = terminal.Close() }()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return s.Start(cmd), console
}
