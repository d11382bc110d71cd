//go:build linux && !portable

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol/ansiballz"
)

// usualPayload is more than most payloads hold.
const usualPayload = 1 << 20

// A script is what Python was asked to run, if that could be a payload.
type script struct {
	text      []byte
	fromStdin bool // we consumed it, so Python needs a replay
}

// readScript looks only at the two ways in which Ansible runs a payload: as the
// sole argument, or on stdin with none.
func readScript(args []string) (script, error) {
	switch {
	case len(args) == 0:
		if _, err := unix.IoctlGetTermios(int(stdin), unix.TCGETS); err == nil {
			return script{}, nil // a person at a terminal
		}
		// A pipe that holds the whole payload saves waking its writer again and again.
		_, _ = unix.FcntlInt(uintptr(stdin), unix.F_SETPIPE_SZ, usualPayload)
		text, err := readAll(stdin, usualPayload)
		if err != nil {
			return script{}, fmt.Errorf("read standard input: %w", err)
		}
		return script{text: text, fromStdin: true}, nil
	case len(args) == 1 && !strings.HasPrefix(args[0], "-"):
		return script{text: readPayloadFile(args[0])}, nil
	}
	return script{}, nil
}

// readPayloadFile returns nil for anything but a payload in a regular file.
// Python reports the errors.
func readPayloadFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	head := make([]byte, ansiballz.HeadSize)
	if n, err := unix.Pread(fd, head, 0); err != nil || !ansiballz.IsWrapper(head[:n]) {
		return nil
	}
	text, _ := readAll(stream(fd), int(info.Size())+1)
	return text
}

func readAll(from stream, sizeHint int) ([]byte, error) {
	text := make([]byte, 0, sizeHint)
	for {
		if len(text) == cap(text) {
			text = slices.Grow(text, len(text))
		}
		n, err := from.read(text[len(text):cap(text)])
		if err != nil {
			return nil, err
		}
		if n == 0 {
			return text, nil
		}
		text = text[:len(text)+n]
	}
}

// replay puts text back on stdin. Nobody is left to feed a pipe after exec, so
// what a pipe cannot hold goes into a file in memory.
func replay(text []byte) error {
	fd, err := pipeHolding(text)
	if err != nil {
		fd, err = memoryFileHolding(text)
	}
	if err == nil {
		err = unix.Dup3(fd, int(stdin), 0)
	}
	if err != nil {
		return fmt.Errorf("hand standard input to Python: %w", err)
	}
	return nil
}

func pipeHolding(text []byte) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	_, err := unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, max(len(text), 1))
	if err == nil {
		_, err = stream(ends[1]).Write(text)
	}
	if err = errors.Join(err, unix.Close(ends[1])); err != nil {
		_ = unix.Close(ends[0])
	}
	return ends[0], err
}

func memoryFileHolding(text []byte) (int, error) {
	fd, err := unix.MemfdCreate("stdin", unix.MFD_CLOEXEC)
	if err == nil {
		_, err = stream(fd).Write(text)
	}
	if err == nil {
		_, err = unix.Seek(fd, 0, 0)
	}
	return fd, err
}
