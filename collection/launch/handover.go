package launch

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
)

const handoverVariable = "TURBO_RUN"

// A Handover is what the plugins, and any Run inside this one, are told.
type Handover struct {
	Build       string            `json:"build"`
	Collections string            `json:"collections"`
	Relays      string            `json:"relays"`
	Tally       string            `json:"tally"` // empty if nobody will read the counts
	Changes     map[string]Change `json:"changes"`
}

// A Change lets a variable be put back, so that tasks see the user's own environment.
type Change struct {
	Before *string `json:"before"` // nil if it was unset
	After  string  `json:"after"`
}

func (h *Handover) set(name, value string) {
	change := Change{After: value}
	if before, set := os.LookupEnv(name); set {
		change.Before = &before
	}
	h.Changes[name] = change
}

func (h *Handover) export() error {
	for name, change := range h.Changes {
		if err := os.Setenv(name, change.After); err != nil {
			return err
		}
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.Setenv(handoverVariable, string(text))
}

// undoOuter takes an enclosing Run's changes out of the environment, and keeps
// any made since. It returns that Run's handover if its files are still there.
func undoOuter() *Handover {
	var h Handover
	if json.Unmarshal([]byte(os.Getenv(handoverVariable)), &h) != nil || h.Collections == "" {
		return nil
	}
	_ = os.Unsetenv(handoverVariable)
	for name, change := range h.Changes {
		now, set := os.LookupEnv(name)
		switch {
		case !set:
		case now != change.After:
			_ = os.Setenv(name, joinPaths(slices.DeleteFunc(strings.Split(now, ":"), h.owns)...))
		case change.Before == nil:
			_ = os.Unsetenv(name)
		default:
			_ = os.Setenv(name, *change.Before)
		}
	}
	if _, err := os.Stat(h.Collections); err != nil {
		return nil
	}
	return &h
}

func (h *Handover) owns(path string) bool {
	return path == h.Relays || strings.HasPrefix(path, h.Collections)
}
