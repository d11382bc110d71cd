// Package interpreter finds the real Python behind turbo-client.
package interpreter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol/settings"
)

// pinSuffix, added to the path by which the client was called, names a symlink
// whose text is that client's Python. Ansible passes an interpreter no
// arguments, and no variables across SSH or become, so the choice has to be on
// disk. A link called python3 would not do: a virtualenv's Python leaves its
// virtualenv when it is run through a link from elsewhere.
const pinSuffix = ".python"

// Find returns the absolute path of the Python that env selects for the client
// that was called as invoked and whose file is client. Symlinks stay as they
// are: a virtualenv is recognised by the link's own location.
func Find(env []string, invoked, client string) (string, error) {
	name := settings.Lookup(env, "TURBO_PYTHON")
	path := filepath.SplitList(settings.Lookup(env, "PATH"))
	if len(path) == 0 {
		path = []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	switch {
	case name == "":
		dirs := append([]string{filepath.Dir(client)}, path...)
		if strings.Contains(invoked, "/") {
			if target, err := os.Readlink(invoked + pinSuffix); err == nil {
				return pinned(invoked+pinSuffix, target, client)
			}
			dirs = append([]string{filepath.Dir(invoked)}, dirs...)
		}
		if found := search(dirs, "python3", client); found != "" {
			return found, nil
		}
		return "", errors.New("python3 is neither beside turbo-client nor on PATH; set TURBO_PYTHON to the real Python")
	case !strings.Contains(name, "/"):
		if found := search(path, name, client); found != "" {
			return found, nil
		}
		return "", fmt.Errorf("TURBO_PYTHON is not valid: no real Python called %s is on PATH", name)
	}
	if err := usable(name, client); err != nil {
		return "", fmt.Errorf("TURBO_PYTHON is not valid: %s: %w; set it to the real Python", name, err)
	}
	return filepath.Abs(name)
}

// pinned never falls back to another Python, which would have other libraries.
func pinned(link, target, client string) (string, error) {
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	if err := usable(target, client); err != nil {
		return "", fmt.Errorf("%s points to %s: %w; point it to the real Python, or set TURBO_PYTHON", link, target, err)
	}
	return filepath.Abs(target)
}

func search(dirs []string, name, client string) string {
	for _, dir := range dirs {
		if path, err := filepath.Abs(filepath.Join(dir, name)); err == nil && usable(path, client) == nil {
			return path
		}
	}
	return ""
}

func usable(path, client string) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil {
		return errors.New("not an executable file")
	}
	if self, err := os.Stat(client); err == nil && os.SameFile(info, self) {
		return errors.New("that is turbo-client itself")
	}
	return nil
}

// IsPlain reports whether path is a Python binary, as opposed to a shim or
// wrapper that may run anything.
func IsPlain(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || !strings.Contains(filepath.Base(target), "python") {
		return false
	}
	// Not an os.File, which needs two more descriptors than a starved client may have.
	fd, err := unix.Open(target, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	var magic [4]byte
	_, err = unix.Read(fd, magic[:])
	return err == nil && string(magic[:]) == "\x7fELF"
}
