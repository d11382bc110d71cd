// Package cache is the Go side of the directory in which turbod keeps things between runs. It
// finds and checks that directory, unpacks turbod's Ansible plugins into it, and measures and
// clears it for "turbod cache". The hook and the workers write and trim all other entries.
package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// Format names the directory of the entries that this release reads.
const Format = "v1"

// ErrOff means that the user wants nothing kept.
var ErrOff = errors.New("TURBO_CACHE_DIR is off")

// Locate returns the absolute path that the settings select.
func Locate(set settings.Run) (string, error) {
	if set.CacheOff {
		return "", ErrOff
	}
	if set.CacheDir != "" {
		return filepath.Abs(set.CacheDir)
	}
	// Not os.UserCacheDir: the hook looks in this place on macOS too.
	parent := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	if !filepath.IsAbs(parent) {
		return "", errors.New("no cache directory: XDG_CACHE_HOME or else HOME must be a full path; set TURBO_CACHE_DIR")
	}
	return filepath.Join(parent, "turbod"), nil
}

// Ensure is Locate for a directory that exists, and in which nobody else can
// change anything: it holds code. The path has no symlinks.
func Ensure(set settings.Run) (string, error) {
	dir, err := Locate(set)
	if err != nil {
		return "", err
	}
	// Under a sudo that keeps HOME, root must not leave its files in that user's home.
	for parent := dir; set.CacheDir == ""; parent = filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && rundir.Owner(info) == os.Geteuid() {
			break
		} else if err == nil || parent == "/" {
			return "", fmt.Errorf("%s belongs to another user; set TURBO_CACHE_DIR", parent)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cache directory: %w", err)
	}
	return resolve(dir)
}

// Check says why runs cannot use dir. One that does not exist yet is fine.
func Check(dir string) error {
	if _, err := resolve(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func resolve(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil && rundir.Check(resolved, os.Geteuid()) != nil {
		return "", fmt.Errorf("%s must be a directory of yours that nobody else can write", dir)
	}
	return resolved, err
}
