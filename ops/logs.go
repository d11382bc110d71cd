package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"turbod/protocol"
)

// followInterval paces the look for new lines.
const followInterval = 100 * time.Millisecond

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

// OpenLogs opens the named collections' logs, or with no name, all that there are.
func (s Scope) OpenLogs(collections ...string) (*Logs, error) {
	logs := &Logs{scope: s, all: len(collections) == 0, open: map[string]*logFile{}}
	_, err := s.existing()
	if err == nil {
		err = logs.add(collections)
	}
	if err != nil {
		logs.Close()
		return nil, err
	}
	return logs, nil
}

func (l *Logs) add(collections []string) error {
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
		log.close()
	}
}

// Read returns the events that no earlier Read has, oldest first and safe to print.
func (l *Logs) Read() (merged []CollectionEvent, err error) {
	if l.all {
		err = l.add(l.scope.Logged())
	}
	for name, log := range l.open {
		events, readErr := log.read()
		if err = errors.Join(err, readErr); !l.all && len(l.open) == 1 {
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

// Follow hands show the new events until it fails or ctx ends.
func (l *Logs) Follow(ctx context.Context, show func([]CollectionEvent) error) error {
	for tick := time.Tick(followInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		events, err := l.Read()
		if err := errors.Join(show(events), err); err != nil {
			return err
		}
	}
}
