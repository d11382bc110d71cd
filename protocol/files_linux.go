package protocol

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Commit passes the caller's standard input, output and error, and then the module's terminal if it has one.
const (
	MinCommitFiles = 3
	MaxCommitFiles = 4
)

// WriteFiles sends a small frame, and with it copies of descriptors. The stream must be a Unix socket.
func (c *Conn) WriteFiles(kind Kind, body any, fds []int) error {
	frame, err := encode(kind, body, 0)
	if err != nil {
		return err
	}
	raw, err := c.stream.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	waitErr := raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), frame, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(waitErr, err)
}

// ReadFiles is Read for a frame that may come with descriptors, which the caller must close.
func (c *Conn) ReadFiles() (frame Frame, fds []int, err error) {
	raw, err := c.stream.(syscall.Conn).SyscallConn()
	if err != nil {
		return frame, nil, err
	}
	var first [1]byte
	var n, controlSize int
	control := make([]byte, unix.CmsgSpace(4*MaxCommitFiles))
	waitErr := raw.Read(func(fd uintptr) bool {
		n, controlSize, _, _, err = unix.Recvmsg(int(fd), first[:], control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err != nil || n == 0 {
		return frame, nil, cmp.Or(err, io.EOF)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
	for _, message := range messages {
		passed, _ := unix.ParseUnixRights(&message)
		fds = slices.Concat(fds, passed)
	}
	frame, err = c.readAfter(first[:])
	return frame, fds, err
}
