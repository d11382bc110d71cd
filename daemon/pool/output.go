package pool

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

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
