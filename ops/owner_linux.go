//go:build !portable

package ops

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// asOwner changes files with the rights of the daemon's user, so that root
// neither leaves its own files in their directory nor is led out of it.
func (d Daemon) asOwner(change func() error) error {
	if d.UID == os.Geteuid() {
		return change()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread ends with this goroutine
		if err := unix.Setfsuid(d.UID); err != nil {
			done <- err
			return
		}
		done <- change()
	}()
	return <-done
}
