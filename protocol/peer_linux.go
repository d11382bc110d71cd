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
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = cmp.Or(closed, err); err != nil {
		return -1, -1, err
	}
	return int(peer.Uid), int(peer.Pid), nil
}
