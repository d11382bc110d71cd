// Package rundir is the runtime directory: where it is, whether it is safe,
// what its files are called, and the locks and sockets among them.
//
// Locks are flocks. Only the holder of a socket's lock binds or unlinks that socket. The one lock
// that is ever unlinked is a session's socket lock, by whoever holds both it and the start lock.
package rundir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Locate returns the runtime directory that setting (TURBO_RUNTIME_DIR) selects.
func Locate(setting string) (string, error) {
	if setting != "" {
		return filepath.Abs(setting)
	}
	uid := os.Geteuid()
	places := Candidates(uid)
	if info, err := os.Stat(filepath.Dir(places[0])); err == nil && info.IsDir() && Owner(info) == uid {
		return places[0], nil
	}
	if uid == 0 && unix.Access(filepath.Dir(rootsOwn), unix.W_OK) == nil {
		return rootsOwn, nil
	}
	return places[len(places)-1], nil
}

// rootsOwn serves root outside a login session. A daemon in /tmp would keep a play from unmounting that.
const rootsOwn = "/run/turbod-0"

// Candidates are the places where uid's runtime directory may be, best first.
func Candidates(uid int) []string {
	id := strconv.Itoa(uid)
	login, tmp := "/run/user/"+id+"/turbod", "/tmp/turbod-"+id
	if uid == 0 {
		return []string{login, rootsOwn, tmp}
	}
	return []string{login, tmp}
}

// Owner returns the uid that owns a file.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// Check returns an error unless only uid can change what is in dir.
func Check(dir string, uid int) error {
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return fmt.Errorf("runtime directory: %w", err)
	case info.Mode()&fs.ModeSymlink != 0:
		return fmt.Errorf("runtime directory %s is a symlink; set TURBO_RUNTIME_DIR to a real directory", dir)
	case !info.IsDir():
		return fmt.Errorf("runtime directory %s is not a directory", dir)
	case Owner(info) != uid:
		return fmt.Errorf("runtime directory %s belongs to uid %d, not %d; each user needs their own TURBO_RUNTIME_DIR", dir, Owner(info), uid)
	case info.Mode()&0o022 != 0:
		return fmt.Errorf("runtime directory %s is writable by others; run chmod 700 on it", dir)
	}
	return nil
}

// Ensure creates dir if it is missing, and checks it for this user.
func Ensure(dir string) error {
	err := Check(dir, os.Geteuid())
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("runtime directory: %w", err)
	}
	return Check(dir, os.Geteuid())
}

// OpenRegular opens a file to read. It neither follows a link nor waits on a FIFO: root reads other users' files.
func OpenRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = f.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return f, nil
}

// CheckCollection returns an error unless name has the form NAMESPACE.NAME.
func CheckCollection(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	space, rest, _ := strings.Cut(name, ".")
	if space == "" || rest == "" || strings.Trim(space+rest, letters) != "" {
		return fmt.Errorf("%q is not a collection name; use NAMESPACE.NAME, such as kubernetes.core", name)
	}
	return nil
}

// A Place is one collection's files in one runtime directory.
type Place struct {
	Dir        string
	Collection string // has passed CheckCollection
	// Session is inherit.Session of the callers that its daemon serves. It is empty for the
	// daemon that an operator has started, which serves them all.
	Session string
}

// Socket is where the daemon accepts calls.
func (p Place) Socket() string { return p.sessionPath(".sock") }

// StartLock is held from deciding to start a daemon until it listens.
func (p Place) StartLock() string { return p.path(".start") }

// SocketLock is held by the daemon that accepts calls.
func (p Place) SocketLock() string { return p.sessionPath(".lock") }

// Log outlives the daemons that write it.
func (p Place) Log() string { return p.path(".log") }

// HomePrefix starts the name of each daemon's own directory.
func (p Place) HomePrefix() string { return p.sessionPath("@") }

// Sibling returns the place of the same collection to which a file belongs.
func (p Place) Sibling(path string) (_ Place, found bool) {
	rest, found := strings.CutPrefix(path, p.path(""))
	end := strings.IndexAny(rest, ".@")
	if !found || end < 0 || (end > 0 && rest[0] != '+') {
		return p, false
	}
	p.Session = strings.TrimPrefix(rest[:end], "+")
	return p, true
}

func (p Place) sessionPath(suffix string) string {
	if p.Session == "" {
		return p.path(suffix)
	}
	return p.path("+" + p.Session + suffix)
}

// path shortens a long name, so that a socket's own name always fits an address.
func (p Place) path(suffix string) string {
	name := p.Collection
	if len(name) > 64 {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s~%x", name[:47], sum[:8])
	}
	return filepath.Join(p.Dir, name+suffix)
}
