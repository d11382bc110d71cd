package pool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const pipeChunk = 4 << 10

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
	copied chan struct{} // closed when no more will be
}

func relay(pipe *os.File, w io.Writer) *copier {
	c := &copier{pipe: pipe, copied: make(chan struct{})}
	go c.run(w)
	return c
}

func (c *copier) run(w io.Writer) {
	chunk := make([]byte, pipeChunk)
	copyChunk := func(limit int) (int, error) {
		n, err := c.pipe.Read(chunk[:min(limit, pipeChunk)])
		_, _ = w.Write(chunk[:n])
		return n, err
	}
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
	close(c.copied)
	for err == nil {
		_, err = c.pipe.Read(chunk)
	}
	_ = c.pipe.Close()
}

// flush returns once all that is in the pipe by now has been copied. Anything
// later comes from a process that an interpreter script left behind: it is read and
// dropped, so that the process neither blocks nor gets SIGPIPE from us.
func (c *copier) flush() {
	_ = c.pipe.SetReadDeadline(time.Unix(1, 0))
	<-c.copied
}

func buffered(pipe *os.File) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}
