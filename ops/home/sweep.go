package home

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol/rundir"
)

// Sweep removes what a collection's dead daemons have left, and returns their records. The caller
// holds place's socket lock, and the start lock too if place has a session.
func Sweep(place rundir.Place) []Record {
	var dead []Record
	entries, _ := os.ReadDir(place.Dir)
	for _, entry := range entries {
		h := &Home{Dir: filepath.Join(place.Dir, entry.Name())}
		of, found := place.Sibling(h.Dir)
		// Those locks keep any other daemon of that place from being half started.
		settled := (of.Session == "") == (place.Session == "")
		switch {
		case !found:
		case strings.HasPrefix(h.Dir, of.HomePrefix()) && !h.Alive():
			recorded := h.read()
			if recorded {
				dead = append(dead, h.Record)
			}
			if recorded || settled {
				_ = Remove(h.Dir) // the next daemon tries again
			}
		case h.Dir == of.SocketLock() && of != place && settled:
			if lock, err := rundir.Lock(h.Dir, 0); err == nil {
				_, _, _ = unix.Unlink(of.Socket()), unix.Unlink(h.Dir), lock.Close()
			}
		}
	}
	return dead
}

// Clear removes what a killed daemon left: its home, and its socket unless
// that is systemd's or a successor's.
func (h *Home) Clear() error {
	err := Remove(h.Dir)
	if h.Activated {
		return err
	}
	lock, openErr := rundir.OpenRegular(h.Place().SocketLock())
	if openErr != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if !rundir.Held(lock) && !Bound(h.Place().Socket()) { // our shared lock now keeps a successor waiting
		_ = unix.Unlink(h.Place().Socket()) // if this fails, the successor replaces it
	}
	return err
}
