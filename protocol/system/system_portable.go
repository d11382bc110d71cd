//go:build portable || !linux

package system

import "syscall"

// See system_linux.go.
const (
	Portable      = true
	Descriptors   = "/dev/fd"
	MaxSocketPath = 103
)

// EndWithParent can ask nothing of this kernel. The child must end with its input.
func EndWithParent(child *syscall.SysProcAttr) *syscall.SysProcAttr { return child }
