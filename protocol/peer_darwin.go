package protocol

import "golang.org/x/sys/unix"

// PeerOfDescriptor is PeerOf for a socket that Go's runtime does not manage.
func PeerOfDescriptor(fd int) (uid, pid int, err error) {
	peer, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return -1, -1, err
	}
	// The credentials outlast the peer's end of the socket, but its pid does not.
	if pid, err = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID); err != nil {
		pid = 0
	}
	return int(peer.Uid), pid, nil
}
