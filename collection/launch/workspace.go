package launch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/collection"
	"turbod/protocol/rundir"
)

const workspacePrefix = "turbod-run-"

// A workspace is one Run's temporary directory, locked for as long as the Run lives.
type workspace struct {
	dir   *os.File
	tally string
}

func (w *workspace) collections() string { return w.dir.Name() + "/collections" }
func (w *workspace) relays() string      { return w.dir.Name() + "/bin" }

func newWorkspace(counted bool) (*workspace, error) {
	parent := os.TempDir()
	// Ansible splits a path list at colons, expands dollars, and globs for plugins.
	if !filepath.IsAbs(parent) || strings.ContainsAny(parent, ":$*?[") || unix.Access(parent, unix.W_OK) != nil {
		parent = "/tmp"
	}
	sweep(parent)
	path, err := os.MkdirTemp(parent, workspacePrefix)
	if err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	w := &workspace{dir: dir}
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_SH) // where this fails, so does sweep's
	err = errors.Join(collection.Extract(w.collections()), w.writeRelays())
	if err == nil && counted {
		err = w.createTally()
	}
	if err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

func (w *workspace) writeRelays() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = os.Mkdir(w.relays(), 0o700)
	for _, name := range append([]string{galaxy}, players...) {
		// A caller that dropped the handover but kept PATH must not be sent back here.
		script := fmt.Sprintf("#!/bin/sh\nrelays=%s\ncase :$PATH: in *:\"$relays\":*) PATH=${PATH%%%%\"$relays\"*}${PATH#*\"$relays\":};; esac\nexec %s run %s \"$@\"\n",
			quote(w.relays()), quote(self), name)
		err = errors.Join(err, os.WriteFile(filepath.Join(w.relays(), name), []byte(script), 0o700))
	}
	return err
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// createTally makes the one file that a become user needs: such a user can add
// to it if told its name, and can read or list nothing.
func (w *workspace) createTally() error {
	w.tally = w.dir.Name() + "/tally-" + rand.Text()
	return errors.Join(os.WriteFile(w.tally, nil, 0o600), os.Chmod(w.tally, 0o622), w.dir.Chmod(0o711))
}

func (w *workspace) remove() {
	_ = os.RemoveAll(w.dir.Name()) // a later Run sweeps up what stays
	_ = w.dir.Close()
}

// sweep removes the workspaces of Runs that were killed. A new one may not be locked yet.
func sweep(parent string) {
	paths, _ := filepath.Glob(filepath.Join(parent, workspacePrefix+"[0-9]*"))
	for _, path := range paths {
		dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		info, err := dir.Stat()
		if err == nil && rundir.Owner(info) == os.Geteuid() && time.Since(info.ModTime()) > time.Minute &&
			unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil &&
			unix.Access(path+"/collections/ansible_collections/turbod", unix.F_OK) == nil {
			_ = os.RemoveAll(path)
		}
		_ = dir.Close()
	}
}
