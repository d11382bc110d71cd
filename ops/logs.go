package ops

import (
	"cmp"
	"errors"
	"slices"

	"turbod/protocol"
)

// A CollectionEvent is an event with the name of the log that holds it.
type CollectionEvent struct {
	protocol.Event
	Collection string `json:"collection,omitempty"` // empty if one log was asked for by name
}

// Logs reads the logs of several collections as one.
type Logs struct {
	scope Scope
	all   bool // every collection, also those that get a log later
	open  map[string]*logFile
}

// OpenLogs opens one collection's log, or with "", all that there are.
func (s Scope) OpenLogs(collection string) (*Logs, error) {
	logs := &Logs{scope: s, all: collection == "", open: map[string]*logFile{}}
	if _, err := s.existing(); err != nil {
		return nil, err
	}
	if collection == "" {
		return logs, nil
	}
	return logs, logs.add(collection)
}

func (l *Logs) add(collections ...string) error {
	var failures []error
	for _, name := range collections {
		if l.open[name] != nil {
			continue
		}
		log, err := l.scope.openLog(name)
		if failures = append(failures, err); err == nil {
			l.open[name] = log
		}
	}
	return errors.Join(failures...)
}

// Close releases the logs' files.
func (l *Logs) Close() {
	for _, log := range l.open {
		_ = log.file.Close()
	}
}

// Read returns the events that no earlier Read has, oldest first and safe to print.
func (l *Logs) Read() (merged []CollectionEvent, err error) {
	if l.all {
		err = l.add(l.scope.Logged()...)
	}
	for name, log := range l.open {
		events, readErr := log.read()
		if err = errors.Join(err, readErr); !l.all {
			name = ""
		}
		for _, event := range events {
			merged = append(merged, CollectionEvent{event, name})
		}
	}
	if len(l.open) > 1 {
		slices.SortStableFunc(merged, func(a, b CollectionEvent) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Collection, b.Collection))
		})
	}
	return merged, err
}
