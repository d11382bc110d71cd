package rundir

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked means that someone else held a lock for as long as we would wait.
var ErrLocked = errors.New("held by another process")

// Lock waits up to timeout for an exclusive lock on path. Closing the last
// copy of the file releases it; the caller must keep the file reachable until
// then, or the garbage collector will.
func Lock(path string, timeout time.Duration) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if flock(f, unix.LOCK_EX|unix.LOCK_NB) == nil {
		return f, nil
	}
	if timeout == 0 {
		_ = f.Close()
		return nil, fmt.Errorf("lock %s: %w", path, ErrLocked)
	}
	locked := make(chan error) // unbuffered: exactly one side ends up owning f
	abandoned := make(chan struct{})
	go func() {
		select {
		case locked <- flock(f, unix.LOCK_EX):
		case <-abandoned:
			_ = f.Close()
		}
	}()
	select {
	case err = <-locked:
		if err == nil {
			return f, nil
		}
		_ = f.Close()
	case <-time.After(timeout):
		close(abandoned)
		err = ErrLocked
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// Held reports whether some process holds an exclusive lock on f's file.
// If none does, f holds a shared one until it is closed.
func Held(f *os.File) bool { return flock(f, unix.LOCK_SH|unix.LOCK_NB) != nil }

func flock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// RemoveUnused removes a directory whose users each hold a shared lock on it, and reports false if one does.
func RemoveUnused(path string) bool {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }()
	return flock(dir, unix.LOCK_EX|unix.LOCK_NB) == nil && os.RemoveAll(path) == nil
}
