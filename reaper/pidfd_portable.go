//go:build portable || !linux

package reaper

import "errors"

// Without /proc no process is visible, so there is never one to wait for.
var pidfdOpen = func(int, int) (int, error) { return -1, errors.ErrUnsupported }
