package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
	"turbod/protocol/rundir"
)

// doChore may fail in any words: the task then has the builtin plugin try, and report.
func doChore(chore wire.Chore) error {
	switch path := chore.Path; chore.Op {
	case wire.OpMkdir:
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.Mkdir(path, 0o700)
	case wire.OpWrite:
		mode := fs.FileMode(chore.Mode).Perm()
		if err := writeFile(path, chore.Content.Bytes, mode); err != nil || chore.Modified == 0 {
			return err
		}
		return errors.Join(os.Chmod(path, mode), os.Chtimes(path, time.Time{}, time.Unix(0, chore.Modified)))
	case wire.OpPermit:
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			return &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		return unix.Chmod(path, stat.Mode&0o7777|chore.Mode)
	case wire.OpSymlink:
		return os.Symlink(string(chore.Content.Bytes), path)
	case wire.OpRemove:
		return os.RemoveAll(path)
	}
	return fmt.Errorf("unknown chore %q", chore.Op)
}

func writeFile(path string, content []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	// A command that is forked meanwhile would hold the file open, and nobody could execute it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, mode)
}

// removable reports whether dir is ours and holds only a few files.
func removable(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || rundir.Owner(info) != os.Geteuid() || info.Mode()&0o700 != 0o700 {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) < 64 && !slices.ContainsFunc(entries, fs.DirEntry.IsDir) &&
		unix.Access(filepath.Dir(filepath.Clean(dir)), unix.W_OK) == nil
}
