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

// CheckFile returns the absolute form of a path that can be written, and leaves what is there until Write.
func CheckFile(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	checked := path
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		checked = filepath.Dir(path)
	} else if err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a directory", path)
	}
	if err := unix.Access(checked, unix.W_OK); err != nil {
		return "", fmt.Errorf("%s: %w", checked, err)
	}
	return path, nil
}

// Write writes in place, so that the path may be /dev/stdout or a file that a container has mounted.
func (r Report) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	named, _ := os.Stat(path)
	// Opening a redirected stream again would write over what the run has printed.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, _ := stream.Stat(); os.SameFile(open, named) {
			_, err = stream.Write(text)
			return err
		}
	}
	return os.WriteFile(path, text, 0o666)
}
