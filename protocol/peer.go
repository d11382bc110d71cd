package protocol

import (
	"cmp"
	"syscall"
)

// PeerOf asks the kernel who is at the other end of a Unix socket: the process that connected, or
// the one that listened. Both numbers are -1 if it fails, and pid is 0 if only the user can be told.
func PeerOf(socket syscall.Conn) (uid, pid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, -1, err
	}
	uid, pid = -1, -1
	closed := raw.Control(func(fd uintptr) { uid, pid, err = PeerOfDescriptor(int(fd)) })
	return uid, pid, cmp.Or(closed, err)
}
