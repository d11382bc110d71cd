//go:build !portable

package reaper

import "golang.org/x/sys/unix"

// pidfdOpen is a variable so that tests can stand in for an old kernel.
var pidfdOpen = unix.PidfdOpen
