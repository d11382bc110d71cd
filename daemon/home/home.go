// Package home is a daemon's own directory: its record, its ops socket and its
// stored code. The daemon holds a lock on the record for as long as it lives,
// so a dead daemon's home is told from a live one's without trusting any pid.
package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/rundir"
	"turbod/reaper"
)

const (
	recordName = "daemon.json"
	socketName = "ops.sock"
)

// A Record is what can be known of a daemon that does not answer.
type Record struct {
	Collection string           `json:"collection"`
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
		Activated: r.Activated, Uptime: time.Since(r.Started).Seconds(), TTL: r.TTL,
	}
}

// Create makes this process's home, and sweeps up those of dead predecessors.
// The caller holds the socket lock, so no other home is half made.
func Create(place rundir.Place, record Record) (*Home, error) {
	prefix := filepath.Base(place.HomePrefix())
	entries, _ := os.ReadDir(place.Dir)
	for _, entry := range entries {
		if dir := filepath.Join(place.Dir, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && !(&Home{Dir: dir}).Alive() {
			_ = Remove(dir) // the next daemon tries again
		}
	}

	dir, err := os.MkdirTemp(place.Dir, prefix)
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

// Remove deletes a home.
func Remove(dir string) error {
	_ = os.Remove(filepath.Join(dir, "unreadable")) // RemoveAll would need to list it
	return os.RemoveAll(dir)
}

// Alive reports whether the home's daemon still exists.
func (h *Home) Alive() bool {
	f, err := os.Open(h.RecordPath())
	if err != nil {
		return !errors.Is(err, os.ErrNotExist) // when in doubt, sweep nothing
	}
	defer func() { _ = f.Close() }()
	return rundir.Held(f)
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
		text, err := os.ReadFile(h.RecordPath())
		if err == nil && json.Unmarshal(text, &h.Record) == nil && h.Alive() {
			homes = append(homes, h)
		}
	}
	return homes, nil
}
