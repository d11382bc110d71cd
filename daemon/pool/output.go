package pool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const pipeChunk = 64 << 10

var chunks = sync.Pool{New: func() any { return new([pipeChunk]byte) }}

// outputPipes returns our ends of a stdout and a stderr, with deadlines, and ordinary blocking ones for Python.
func outputPipes() (ours []*os.File, theirs []int, err error) {
	for range 2 {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			closeFiles(ours)
			closeAll(theirs...)
			return nil, nil, fmt.Errorf("pipe: %w", err)
		}
		_ = unix.SetNonblock(ends[0], true) // fails only for a bad descriptor
		ours, theirs = append(ours, os.NewFile(uintptr(ends[0]), "output")), append(theirs, ends[1])
	}
	return ours, theirs, nil
}

func closeFiles(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// A copier copies one pipe in the background, and closes it at its end.
type copier struct {
	pipe   *os.File
	copied chan struct{}               // closed when no more will be
	wanted atomic.Pointer[func() bool] // asked once, after a flush, whether to go on
}

func relay(pipe *os.File, w io.Writer) *copier {
	c := &copier{pipe: pipe, copied: make(chan struct{})}
	go c.run(w)
	return c
}

func (c *copier) run(w io.Writer) {
	chunk := chunks.Get().(*[pipeChunk]byte)
	// Errors of w are the caller's to notice; the module must not block on them.
	copyChunk := func(limit int) (int, error) {
		n, err := c.pipe.Read(chunk[:min(limit, pipeChunk)])
		if n > 0 {
			_, _ = w.Write(chunk[:n])
		}
		return n, err
	}
	for {
		var err error
		for err == nil {
			_, err = copyChunk(pipeChunk)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = c.pipe.SetReadDeadline(time.Time{})
			var n int
			for left := buffered(c.pipe); left > 0 && err == nil; left -= n {
				n, err = copyChunk(left)
			}
		}
		if wanted := c.wanted.Swap(nil); err == nil && wanted != nil && (*wanted)() {
			continue
		}
		close(c.copied)
		for err == nil {
			_, err = c.pipe.Read(chunk[:])
		}
		chunks.Put(chunk)
		_ = c.pipe.Close()
		return
	}
}

// flush returns once all that is in the pipe by now has been copied. Anything
// later comes from a process that the module left behind: it is read and
// dropped, so that the process neither blocks nor gets SIGPIPE from us.
func (c *copier) flush() {
	_ = c.pipe.SetReadDeadline(time.Unix(1, 0))
	<-c.copied
}

// flushOrFollow is flush, unless follow then reports true: in that case it
// copies on, to the end of the pipe or until stop is closed.
func (c *copier) flushOrFollow(follow func() bool, stop <-chan struct{}) {
	following := make(chan struct{})
	ask := func() bool {
		defer close(following)
		return follow()
	}
	c.wanted.Store(&ask)
	_ = c.pipe.SetReadDeadline(time.Unix(1, 0))
	select {
	case <-c.copied:
		return
	case <-following:
	}
	select {
	case <-c.copied:
	case <-stop:
		c.flush()
	}
}

func buffered(pipe *os.File) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}
