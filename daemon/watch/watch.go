// Package watch tells whether anything that a Python process's imports learned
// from the file system has changed since.
//
// The truth is always a stat. A Notifier only spares us a thousand of them on
// each call; without one, we make them all.
package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Kind says what was learned of a path.
type Kind byte

// The kinds of input. The worker's inputs.py sends these letters.
const (
	Content   Kind = 'c' // or its size or times
	Existence Kind = 'e' // with its type, permissions and link target
	Listing   Kind = 'l' // the names in a directory
	Modules   Kind = 'm' // those of them that can be imported
	Search    Kind = 's' // the same for a directory on sys.path, which is checked for every call
)

// Found says whether a path was there when it was read.
type Found byte

// The answers that a reader can give. Any other means that it does not say.
const (
	Present Found = '+'
	Missing Found = '-'
)

// An Input is one thing that was learned of an absolute path.
type Input struct {
	Kind  Kind
	Found Found
	Path  string
}

// A Set is safe for concurrent use.
type Set struct {
	notifier *Notifier

	mu         sync.Mutex
	entries    map[Input]*entry
	polled     []*entry // those that the notifier does not cover
	generation uint64   // the notifier's, when it covered the others
	changed    string
}

type entry struct {
	Input
	stamp stamp
	names []string
}

// A stamp is zero for a missing file.
type stamp struct {
	device, inode uint64
	size          int64
	ctime         unix.Timespec
	mode          uint32
	uid, gid      uint32
	link          string
}

// NewSet returns an empty set, which needs no closing.
func (n *Notifier) NewSet() *Set { return &Set{notifier: n} }

// Record watches inputs that were read at some time after since.
func (s *Set) Record(inputs []Input, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries == nil {
		s.entries, s.generation = map[Input]*entry{}, s.notifier.poll()
	}
	for _, input := range inputs {
		key := Input{Kind: input.Kind, Path: input.Path}
		if s.entries[key] != nil {
			continue
		}
		e := &entry{Input: key}
		s.entries[key] = e
		s.cover(e) // before it is stamped, so that no change falls in between
		e.stamp = e.stampNow()
		e.names = e.namesNow()
		written := time.Unix(e.stamp.ctime.Unix())
		switch there := e.stamp.mode != 0; {
		case (input.Found == Present && !there) || (input.Found == Missing && there):
			s.changed = e.Path
		case (e.Kind == Content || e.Kind == Listing) && written.After(since) && written.Before(time.Now()):
			s.changed = e.Path // we cannot know which version was read
		}
	}
}

func (s *Set) cover(e *entry) {
	if !s.notifier.cover(e.Input) || e.Kind == Search {
		s.polled = append(s.polled, e)
	}
}

// Changed returns a path that has changed, or "". Once set, it stays.
func (s *Set) Changed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != "" || len(s.entries) == 0 {
		return s.changed
	}
	generation := s.notifier.poll()
	suspect := generation != s.generation
	for _, e := range s.polled {
		suspect = s.check(e) || suspect
	}
	if suspect && s.changed == "" {
		s.generation, s.polled = generation, nil
		for _, e := range s.entries {
			s.cover(e)
			s.check(e)
		}
	}
	return s.changed
}

// check reports whether e was touched, and records it if that matters.
func (s *Set) check(e *entry) bool {
	now := e.stampNow()
	if now == e.stamp {
		return false
	}
	sameFile := now.device == e.stamp.device && now.inode == e.stamp.inode
	if e.Kind == Content || e.Kind == Existence || !sameFile || !slices.Equal(e.namesNow(), e.names) {
		s.changed = e.Path
	}
	e.stamp = now
	return true
}

func (e *entry) stampNow() (s stamp) {
	if e.Kind == Existence {
		s.link, _ = os.Readlink(e.Path)
	}
	var info unix.Stat_t
	if unix.Stat(e.Path, &info) != nil {
		return s
	}
	s.mode, s.uid, s.gid = info.Mode, info.Uid, info.Gid
	if e.Kind != Existence {
		s.device, s.inode, s.size, s.ctime = uint64(info.Dev), info.Ino, info.Size, info.Ctim //nolint:unconvert // 32 bits on some machines
	}
	return s
}

func (e *entry) namesNow() (names []string) {
	if e.Kind == Content || e.Kind == Existence {
		return nil
	}
	entries, _ := os.ReadDir(e.Path)
	for _, entry := range entries {
		if e.Kind == Listing || importable(entry.Name(), !entry.Type().IsRegular()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

var importableSuffixes = []string{".py", ".pyc", ".so", ".pth", ".dist-info", ".egg-info", ".egg-link", ".egg"}

func importable(name string, mayBeDirectory bool) bool {
	isPackage := mayBeDirectory && !strings.ContainsAny(name, ".-") && name != "__pycache__"
	return isPackage || slices.Contains(importableSuffixes, filepath.Ext(name))
}
