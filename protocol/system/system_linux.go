//go:build !portable

package system

import "syscall"

const (
	// Portable is true in the build that has no daemon and no agent.
	Portable = false
	// Descriptors is the directory that lists this process's.
	Descriptors = "/proc/self/fd"
	// MaxSocketPath is the longest path that fits a Unix socket's address.
	MaxSocketPath = 107
)

// EndWithParent has the kernel kill a child when the thread that started it ends, where it can.
func EndWithParent(child *syscall.SysProcAttr) *syscall.SysProcAttr {
	child.Pdeathsig = syscall.SIGKILL
	return child
}
