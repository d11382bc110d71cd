//go:build !portable

package rundir

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// shorten returns a name for path that fits a socket's address, and is good until release.
func shorten(path string) (name string, release func(), err error) {
	dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(path)), func() { _ = unix.Close(dir) }, err
}
