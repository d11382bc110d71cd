// Package home is a daemon's own directory: its record, its ops socket and its
// stored code. The daemon holds a lock on the record for as long as it lives,
// so a dead daemon's home is told from a live one's without trusting any pid.
package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/rundir"
	"turbod/reaper"
)

const (
	recordName = "daemon.json"
	socketName = "ops.sock"
	maxRecord  = 64 << 10
)

// A Record is what can be known of a daemon that does not answer.
type Record struct {
	Collection string           `json:"collection"`
	Session    string           `json:"session"`
	Process    reaper.ProcessID `json:"process"`
	Started    time.Time        `json:"started"`
	Socket     string           `json:"socket"`
	Build      string           `json:"build"`
	Activated  bool             `json:"activated"`
	TTL        float64          `json:"ttl_seconds"`
}

// A Home is one daemon's directory.
type Home struct {
	Dir string
	Record

	lock *os.File // only in the daemon itself
}

// OpsSocket is where the daemon answers ops requests. Unlike the collection's
// socket it stays while the daemon drains, and connecting never starts anything.
func (h *Home) OpsSocket() string { return filepath.Join(h.Dir, socketName) }

// RecordPath is the file that holds the record and its lock.
func (h *Home) RecordPath() string { return filepath.Join(h.Dir, recordName) }

// Summary is the record as a line of `turbod list`, for a daemon that runs as uid.
func (r Record) Summary(uid int) protocol.Summary {
	return protocol.Summary{
		Collection: r.Collection, PID: r.Process.PID, UID: uid, Socket: r.Socket, Build: r.Build,
		Activated: r.Activated, Uptime: time.Since(r.Started).Seconds(), TTL: r.TTL, HeldBy: []int{},
	}
}

// Create makes this process's home. The caller holds the socket lock.
func Create(place rundir.Place, record Record) (*Home, error) {
	dir, err := os.MkdirTemp(place.Dir, filepath.Base(place.HomePrefix()))
	if err != nil {
		return nil, err
	}
	h := &Home{Dir: dir, Record: record}
	if h.lock, err = rundir.Lock(h.RecordPath(), time.Second); err == nil {
		err = json.NewEncoder(h.lock).Encode(record)
	}
	if err != nil {
		return nil, errors.Join(err, Remove(dir))
	}
	return h, nil
}

// Remove deletes a home. os.RemoveAll would need a descriptor for each level,
// which a starved daemon lacks, and stumbles over the unreadable directory.
func Remove(dir string) (err error) {
	var paths []string
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path) // a directory that cannot be listed fails below, unless it is empty
		return nil
	})
	for _, path := range slices.Backward(paths) {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// Alive reports whether the home's daemon still exists.
func (h *Home) Alive() bool {
	f, err := rundir.OpenRegular(h.RecordPath())
	if err != nil {
		return !errors.Is(err, os.ErrNotExist) // when in doubt, sweep nothing
	}
	defer func() { _ = f.Close() }()
	return rundir.Held(f)
}

// read fills in the record, and reports whether there is a sound one.
func (h *Home) read() bool {
	f, err := rundir.OpenRegular(h.RecordPath())
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return json.NewDecoder(io.LimitReader(f, maxRecord)).Decode(&h.Record) == nil && rundir.CheckCollection(h.Collection) == nil &&
		!strings.Contains(h.Session, "/")
}

// Place is where the daemon's collection has its files.
func (h *Home) Place() rundir.Place {
	return rundir.Place{Dir: filepath.Dir(h.Dir), Collection: h.Collection, Session: h.Session}
}

// RuntimeDirOf returns the runtime directory of the record at path, or "" if that is no record's path.
func RuntimeDirOf(path string) string {
	if filepath.Base(path) != recordName {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

// Find returns the homes of the live daemons in a runtime directory.
func Find(runtimeDir string) ([]*Home, error) {
	entries, err := os.ReadDir(runtimeDir)
	if err != nil {
		return nil, fmt.Errorf("runtime directory: %w", err)
	}
	var homes []*Home
	for _, entry := range entries {
		if !entry.IsDir() || !strings.Contains(entry.Name(), "@") {
			continue
		}
		h := &Home{Dir: filepath.Join(runtimeDir, entry.Name())}
		if h.read() && h.Alive() {
			homes = append(homes, h)
		}
	}
	return homes, nil
}
