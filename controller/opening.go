package controller

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/controller/cache"
	"turbod/protocol"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// An opening is the first module that a command's last run warmed. Ansible takes
// most of a second to reach the hook, and a daemon can import an SDK meanwhile.
// plugin_utils/coldstart/opening.py writes it. No task ever runs its payload.
type opening struct {
	Python   string   `json:"python"`
	Cwd      string   `json:"cwd"`
	Sources  []string `json:"sources"` // the files and directories that the payload came from
	Made     int64    `json:"made"`    // Unix nanoseconds, from before they were read
	payload  []byte
	compiled string
}

// valueOptions may have secrets for values, and do not decide which module comes first.
var valueOptions = []string{"-e", "--extra-vars", "-a", "--args"}

// openingKey tells one Ansible command from another. It is empty for any other program.
func openingKey(program string, args []string) string {
	cwd, err := os.Getwd()
	if name := filepath.Base(program); err != nil || (name != "ansible-playbook" && name != "ansible") {
		return ""
	}
	words := []string{cwd, program}
	for i, arg := range args {
		isJoinedValue := slices.ContainsFunc(valueOptions, func(option string) bool { return strings.HasPrefix(arg, option) })
		if !isJoinedValue && (i == 0 || !slices.Contains(valueOptions, args[i-1])) {
			words = append(words, arg)
		}
	}
	return fmt.Sprintf("%.20x", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
}

// warmOpening starts to warm the opening of this key, if there is one, in the environment env.
// The caller must call stop.
func warmOpening(key, run string, set settings.Run, env []string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		first, err := takeOpening(key, set)
		if err != nil || slices.ContainsFunc(first.Sources, first.changed) {
			return
		}
		call := protocol.Call{Python: first.Python, Cwd: first.Cwd, Run: run, Env: env, Compiled: first.compiled}
		offer{call, first.payload}.send(ctx)
	}()
	return func() { cancel(); <-done }
}

// takeOpening removes the entry: a run that still begins with a local module writes it anew.
func takeOpening(key string, set settings.Run) (first opening, err error) {
	dir, err := cache.Ensure(set)
	if err != nil || key == "" {
		return first, errors.Join(err, fs.ErrNotExist)
	}
	path := filepath.Join(dir, cache.Format, "openings", key)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o022 != 0 || rundir.Owner(info) != os.Geteuid() {
		return first, errors.Join(err, fs.ErrPermission)
	}
	entry, err := os.ReadFile(path)
	if err = errors.Join(err, os.Remove(path)); err != nil || len(entry) < sha256.Size {
		return first, errors.Join(err, fs.ErrInvalid)
	}
	content := entry[sha256.Size:]
	if sha256.Sum256(slices.Concat([]byte(key), content)) != [sha256.Size]byte(entry) {
		return first, fs.ErrInvalid
	}
	record, payload, _ := bytes.Cut(content, []byte("\n"))
	first.payload, first.compiled = payload, filepath.Join(dir, cache.Format, "compiled")
	return first, json.Unmarshal(record, &first)
}

// changed reports whether the payload may have code that is no longer at source, which must not even be imported.
func (o opening) changed(source string) bool {
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return true
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		var info unix.Stat_t
		if err = errors.Join(err, unix.Stat(path, &info)); err == nil && info.Ctim.Nano() >= o.Made {
			return fs.ErrInvalid
		}
		return err
	})
	return err != nil
}
