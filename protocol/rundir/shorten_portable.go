//go:build portable || !linux

package rundir

import "syscall"

// shorten cannot: no path leads through a descriptor on macOS.
func shorten(string) (name string, release func(), err error) { return "", nil, syscall.ENAMETOOLONG }
