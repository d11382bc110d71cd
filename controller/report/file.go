package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A File is where a report will go.
type File struct{ path string }

// NewFile checks that path can be written, and leaves what is there until Write.
func NewFile(path string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	checked := path
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		checked = filepath.Dir(path)
	} else if err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory", path)
	}
	if err := unix.Access(checked, unix.W_OK); err != nil {
		return nil, fmt.Errorf("%s: %w", checked, err)
	}
	return &File{path}, nil
}

// Write writes in place, so that the path may be /dev/stdout or a file that a container has mounted.
func (f *File) Write(r Report) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	// Opening a redirected stream again would write over what the run has printed.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		open, errOpen := stream.Stat()
		if named, err := os.Stat(f.path); err == nil && errOpen == nil && os.SameFile(open, named) {
			_, err = stream.Write(text)
			return err
		}
	}
	return os.WriteFile(f.path, text, 0o666)
}
