package protocol

import (
	"cmp"
	"syscall"

	"golang.org/x/sys/unix"
)

// PeerOf asks the kernel who is at the other end of a Unix socket: the process that connected, or
// the one that listened. Both numbers are -1 if it fails, and pid is 0 for another PID namespace's.
func PeerOf(socket syscall.Conn) (uid, pid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, -1, err
	}
	uid, pid = -1, -1
	closed := raw.Control(func(fd uintptr) { uid, pid, err = PeerOfDescriptor(int(fd)) })
	return uid, pid, cmp.Or(closed, err)
}

// PeerOfDescriptor is PeerOf for a socket that Go's runtime does not manage.
func PeerOfDescriptor(fd int) (uid, pid int, err error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1, -1, err
	}
	return int(peer.Uid), int(peer.Pid), nil
}
