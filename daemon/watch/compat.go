package watch

import (
	"strings"
	"time"
)

// New returns an empty set with a notifier of its own.
func New() *Set { return &Set{notifier: NewNotifier(), private: true} }

// Add is Record for files' contents. A path that ends in a slash is a directory that imports search.
func (s *Set) Add(paths []string, since time.Time) {
	var inputs []Input
	for _, path := range paths {
		kind := Content
		if strings.HasSuffix(path, "/") {
			kind = Search
		}
		inputs = append(inputs, Input{Kind: kind, Path: path})
	}
	s.Record(inputs, since)
}

// Close frees the descriptors of a set that came from New.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed = "the watch is closed"; s.private {
		s.notifier.Close()
	}
}
