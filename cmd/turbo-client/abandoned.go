//go:build linux && !portable

package main

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// watchDelay spares short calls the thread that watching takes.
const watchDelay = 250 * time.Millisecond

// detachIfAbandoned tells the daemon when nothing reads our output any more, as
// after a task's timeout. The module then runs on by itself, as it would cold.
func detachIfAbandoned(conn *protocol.Conn) {
	time.AfterFunc(watchDelay, func() {
		watched := []unix.PollFd{{Fd: int32(stdout)}} // with no events, only an error or a hang-up
		_, err := unix.Poll(watched, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(watched, -1)
		}
		if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			_ = conn.Write(protocol.KindDetach, nil, nil) // the reader sees a lost daemon
		}
	})
}
