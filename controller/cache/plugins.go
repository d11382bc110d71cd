package cache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/collection"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

const (
	// pluginsDir, in the cache, holds each build's collections under their digest.
	// A run has a shared flock on the one that it uses.
	pluginsDir = "plugins"
	// unusedAge is how long another build's collections stay after their last run.
	unusedAge = 7 * 24 * time.Hour
)

// UnpackPlugins returns the directory, locked, that holds our collections. They
// stay between runs, so that Python compiles them once. Any private directory with room will do.
func UnpackPlugins(set settings.Run, runtimeDir string) (*os.File, error) {
	private := func(dir string, err error) (string, error) {
		if err == nil {
			err = rundir.Ensure(dir)
		}
		return dir, err
	}
	name := "/turbod-" + strconv.Itoa(os.Geteuid())
	var failures []error
	for _, find := range []func() (string, error){
		func() (string, error) { return Ensure(set) },
		func() (string, error) { return private(rundir.Locate(runtimeDir)) },
		func() (string, error) { return private("/tmp"+name, nil) },
		func() (string, error) { return private("/dev/shm"+name, nil) },
	} {
		var plugins *os.File
		parent, err := find()
		if err == nil {
			plugins, err = unpackIn(filepath.Join(parent, pluginsDir))
		}
		if err == nil {
			return plugins, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func unpackIn(parent string) (*os.File, error) {
	// Ansible splits a path list at colons, expands dollars and templates, and globs for plugins.
	if strings.ContainsAny(parent, ":$*?[{") {
		return nil, fmt.Errorf("%s cannot be a plugin path", parent)
	}
	digest := sha256.New()
	for name, content := range collection.Files() {
		_, _ = fmt.Fprintf(digest, "%s %d\n%s", name, len(content), content)
	}
	path := filepath.Join(parent, fmt.Sprintf("%.12x", digest.Sum(nil)))
	if dir := openIntact(path); dir != nil {
		return dir, nil
	}

	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	if err := rundir.Check(parent, os.Geteuid()); err != nil {
		return nil, err
	}
	lock, err := rundir.Lock(parent+".lock", 10*time.Second)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	if dir := openIntact(path); dir != nil {
		return dir, nil
	}
	removeUnused(parent)
	partial := path + ".partial"
	defer func() { _ = os.RemoveAll(partial) }()
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(path), collection.Extract(partial)); err != nil {
		return nil, err
	}
	if err := os.Rename(partial, path); err != nil {
		return nil, err
	}
	if dir := openIntact(path); dir != nil {
		return dir, nil
	}
	return nil, fmt.Errorf("%s does not keep what is written to it", parent)
}

// openIntact returns nil unless path is ours and holds every file as it should be.
func openIntact(path string) *os.File {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_SH) // where this fails, so does a remover's
	intact := rundir.Check(path, os.Geteuid()) == nil
	for name, content := range collection.Files() {
		if found, err := os.ReadFile(filepath.Join(path, name)); !intact || err != nil || !bytes.Equal(found, content) {
			_ = dir.Close()
			return nil
		}
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only removeUnused reads it
	return dir
}

func removeUnused(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedAge {
			rundir.RemoveUnused(filepath.Join(parent, entry.Name()))
		}
	}
}
