package protocol

import "golang.org/x/sys/unix"

// PeerOfDescriptor is PeerOf for a socket that Go's runtime does not manage.
func PeerOfDescriptor(fd int) (uid, pid int, err error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return -1, -1, err
	}
	return int(peer.Uid), int(peer.Pid), nil // the pid is 0 for another PID namespace's
}
