// Package system has the system calls that a controller needs and that differ between Linux and macOS.
//
// The portable build is the controller's side alone: "turbod run", its helper and its links. It has no
// daemon and no agent. Every system but Linux gets it, and the build tag "portable" selects it on
// Linux too, so that tests can run it. A file named *_portable.go stands in for its *_linux.go.
package system

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Socket returns a Unix stream socket that no child inherits.
func Socket() (int, error) {
	syscall.ForkLock.RLock() // macOS has no SOCK_CLOEXEC
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	return fd, err
}

// Socketpair is Socket for two that are connected.
func Socketpair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(pair[0])
		unix.CloseOnExec(pair[1])
	}
	return pair, err
}

// IsTerminal asks for a window size, since that request has one name on every system.
func IsTerminal(f *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

// Executable returns the running program's file. On macOS, os.Executable may name a link to it, as pipx makes.
func Executable() (string, error) {
	path, err := os.Executable()
	if resolved, linkErr := filepath.EvalSymlinks(path); err == nil && linkErr == nil {
		return resolved, nil
	}
	return path, err
}
