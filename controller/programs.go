package controller

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"turbod/protocol/dial"
)

// A StartError means that the command did not start.
type StartError struct {
	Status int // as a shell would report it
	Err    error
}

func (e *StartError) Error() string { return e.Err.Error() }

func startError(name string, err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{Status: 127, Err: fmt.Errorf("%s: command not found", name)}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &StartError{Status: 126, Err: fmt.Errorf("%s: %w", name, err)}
}

// FindCommand returns the program that "turbod run name" starts: the one on PATH,
// else the one beside turbod, as in a virtualenv that is not activated. passedOver
// is set if turbod's own virtualenv has another.
func FindCommand(name string) (program, passedOver string, err error) {
	program, err = exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		err = nil
	}
	if filepath.Base(name) != name {
		return program, "", err
	}
	beside, besideErr := dial.BesideSelf(name)
	if errors.Is(err, exec.ErrNotFound) {
		return beside, "", besideErr
	}
	if err == nil && besideErr == nil && inVirtualenv(beside) && !sameFile(program, beside) {
		passedOver = beside
	}
	return program, passedOver, err
}

// inVirtualenv tells a directory that the user chose from a system's, which PATH is meant to override.
func inVirtualenv(program string) bool {
	return !slices.Contains([]string{"/bin", "/usr/bin", "/usr/local/bin"}, filepath.Dir(program))
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
