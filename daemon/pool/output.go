package pool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const pipeChunk = 64 << 10

var chunks = sync.Pool{New: func() any { return new([pipeChunk]byte) }}

// outputPipe returns our end, with deadlines, and an ordinary blocking one for Python.
func outputPipe() (ours *os.File, theirs int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, fmt.Errorf("pipe: %w", err)
	}
	if err := unix.SetNonblock(ends[0], true); err != nil {
		closeAll(ends[:]...)
		return nil, 0, err
	}
	return os.NewFile(uintptr(ends[0]), "output"), ends[1], nil
}

// relay copies pipe to w in the background, and closes it at its end. flush
// returns once all that is in the pipe by then has been copied. Anything later
// comes from a process that the module left behind: it is read and dropped, so
// that the process neither blocks nor gets SIGPIPE from us.
func relay(pipe *os.File, w io.Writer) (flush func()) {
	flushed := make(chan struct{})
	go func() {
		chunk := chunks.Get().(*[pipeChunk]byte)
		// Errors of w are the caller's to notice; the module must not block on them.
		copyChunk := func(limit int) (int, error) {
			n, err := pipe.Read(chunk[:min(limit, pipeChunk)])
			if n > 0 {
				_, _ = w.Write(chunk[:n])
			}
			return n, err
		}
		var err error
		for err == nil {
			_, err = copyChunk(pipeChunk)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = pipe.SetReadDeadline(time.Time{})
			var n int
			for left := buffered(pipe); left > 0 && err == nil; left -= n {
				n, err = copyChunk(left)
			}
		}
		close(flushed)
		for err == nil {
			_, err = pipe.Read(chunk[:])
		}
		chunks.Put(chunk)
		_ = pipe.Close()
	}()
	return func() {
		_ = pipe.SetReadDeadline(time.Unix(1, 0))
		<-flushed
	}
}

func buffered(pipe *os.File) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}
