package rundir

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/system"
)

const (
	backlog    = 4096
	sendBuffer = 1 << 20 // most payloads then leave in one write
)

// Connect returns a connection to the socket at path, whose listener must
// belong to uid or to root (systemd). It waits up to timeout if the backlog
// is full. Package net stays out of here: it would slow the client's start.
func Connect(path string, uid int, timeout time.Duration) (*os.File, error) {
	socket, err := open("connect to", path, func(fd int, addr unix.Sockaddr) error {
		timeout := unix.NsecToTimeval(timeout.Nanoseconds())
		if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout); err != nil {
			return err
		}
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, sendBuffer) // only a hint
		err := unix.Connect(fd, addr)
		for errors.Is(err, unix.EINTR) {
			err = unix.Connect(fd, addr)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	listener, _, err := protocol.PeerOf(socket)
	if err == nil && listener != uid && listener != 0 {
		err = fmt.Errorf("its listener has uid %d, not %d", listener, uid)
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("connect to %s: %w", path, err)
	}
	return socket, nil
}

// Absent reports whether Connect's error means that nobody listens.
func Absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED)
}

// Listen binds a new socket to path, which must not exist. Closing it leaves path alone.
func Listen(path string) (*os.File, error) {
	return open("listen on", path, func(fd int, addr unix.Sockaddr) error {
		if err := unix.Bind(fd, addr); err != nil {
			return err
		}
		// Nobody can connect before listen, and macOS cannot set the mode before bind.
		if err := unix.Chmod(path, 0o600); err != nil {
			return err
		}
		return unix.Listen(fd, backlog)
	})
}

// open makes a socket and hands it to use, with an address for path.
func open(verb, path string, use func(fd int, addr unix.Sockaddr) error) (_ *os.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %s: %w", verb, path, err)
		}
	}()
	name := path
	if len(name) > system.MaxSocketPath {
		var release func()
		if name, release, err = shorten(path); err != nil {
			return nil, err
		}
		defer release()
	}
	fd, err := system.Socket()
	if err != nil {
		return nil, err
	}
	if err = use(fd, &unix.SockaddrUnix{Name: name}); err == nil {
		err = unix.SetNonblock(fd, true) // so that deadlines work
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}
