package pool

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

var errCopy = protocol.Coded(protocol.CodeCopiedPython,
	errors.New("the interpreter is a virtualenv's own copy of Python, which could not be replaced while it was kept running"))

// originals finds the programs that virtualenvs have copied. The kernel lets nobody write to a
// program while it runs, and "venv --copies" writes to its copy each time. So an idle Python runs the
// original under the copy's name, which is all that tells Python where its virtualenv is.
type originals struct {
	mu    sync.Mutex
	known map[fileVersion]fileVersion // by copy
}

// A fileVersion changes with a file's content and attributes.
type fileVersion struct {
	path    string
	inode   uint64
	changed unix.Timespec
}

func versionOf(path string) fileVersion {
	var info unix.Stat_t
	_ = unix.Stat(path, &info)
	return fileVersion{path, info.Ino, info.Ctim}
}

// of returns program itself unless it is such a copy.
func (o *originals) of(program string) (string, error) {
	path, _ := filepath.EvalSymlinks(program)
	config, err := os.ReadFile(filepath.Join(path, "../../pyvenv.cfg"))
	if err != nil {
		return program, nil
	}
	version := versionOf(path)
	o.mu.Lock()
	defer o.mu.Unlock()
	original, known := o.known[version]
	if !known || original != versionOf(original.path) {
		if o.known == nil || len(o.known) >= maxCopies {
			o.known = map[fileVersion]fileVersion{}
		}
		original = versionOf(findOriginal(path, string(config)))
		o.known[version] = original
	}
	if original.path == "" {
		return "", errCopy
	}
	return original.path, nil
}

// findOriginal returns "" unless the virtualenv's home has a program that would behave as the copy does.
func findOriginal(copied, config string) string {
	text, err := os.ReadFile(copied)
	if err != nil || bytes.Contains(text, []byte("$ORIGIN")) { // it finds libraries by its own place
		return ""
	}
	for line := range strings.Lines(config) {
		name, home, _ := strings.Cut(line, "=")
		if strings.TrimSpace(name) != "home" {
			continue
		}
		candidates, _ := filepath.Glob(filepath.Join(strings.TrimSpace(home), "python*"))
		for _, path := range candidates {
			if grantsOf(path) == grantsOf(copied) {
				if other, _ := os.ReadFile(path); bytes.Equal(other, text) {
					return path
				}
			}
		}
	}
	return ""
}

// grants are a program's size, and what running it gives a process.
type grants struct {
	size                int64
	setID               uint32
	capabilities, label [256]byte
}

func grantsOf(path string) (g grants) {
	var info unix.Stat_t
	_ = unix.Stat(path, &info)
	g.size, g.setID = info.Size, info.Mode&(unix.S_ISUID|unix.S_ISGID)
	_, _ = unix.Getxattr(path, "security.capability", g.capabilities[:])
	_, _ = unix.Getxattr(path, "security.selinux", g.label[:])
	return g
}
