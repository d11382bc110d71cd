// Package watch tells whether any of the files that a Python process imported
// has changed since.
//
// The truth is always a stat. inotify only spares us a thousand of them on
// each call; without it, we make them all.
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

const changes = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// A Set is safe for concurrent use.
type Set struct {
	mu      sync.Mutex
	inotify int // -1 if there is none
	watched map[string]bool
	entries map[string]*entry
	polled  []*entry // those that inotify does not cover
	changed string
}

type entry struct {
	path  string
	stamp stamp
	// A directory on sys.path has changed only if its importable names have.
	search bool
	names  []string
}

// A stamp is zero for a missing file.
type stamp struct {
	inode uint64
	size  int64
	ctime unix.Timespec
}

// New returns an empty set.
func New() *Set {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		fd = -1
	}
	return &Set{inotify: fd, watched: map[string]bool{}, entries: map[string]*entry{}}
}

// Add watches paths that were read at some time after since. A path that ends
// in a slash is a directory that imports search.
func (s *Set) Add(paths []string, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		if s.entries[path] != nil {
			continue
		}
		e := &entry{path: path, search: strings.HasSuffix(path, "/")}
		s.entries[path] = e
		// Watched before it is stamped, so that no change falls in between.
		if e.search || !s.cover(path) {
			s.polled = append(s.polled, e)
		}
		e.stamp = stampOf(path)
		if e.search {
			e.names = importable(path)
		} else if written := time.Unix(e.stamp.ctime.Unix()); written.After(since) && written.Before(time.Now()) {
			s.changed = path // we cannot know which version was read
		}
	}
}

// Changed returns a path that has changed, or "". Once set, it stays.
func (s *Set) Changed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	suspect := s.drain()
	for _, e := range s.polled {
		suspect = s.check(e) || suspect
	}
	if suspect {
		for _, e := range s.entries {
			s.check(e)
		}
	}
	return s.changed
}

// Close frees the set's descriptor.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inotify >= 0 {
		_ = unix.Close(s.inotify)
	}
	s.inotify, s.changed = -1, "the watch is closed"
}

// cover reports whether inotify will tell of changes to the file at path.
func (s *Set) cover(path string) bool {
	var info unix.Stat_t
	if unix.Lstat(path, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	dir := filepath.Dir(path)
	if _, tried := s.watched[dir]; !tried {
		_, err := unix.InotifyAddWatch(s.inotify, dir, changes)
		s.watched[dir] = err == nil
	}
	return s.watched[dir]
}

func (s *Set) drain() (events bool) {
	var buf [4096]byte
	for {
		if n, _ := unix.Read(s.inotify, buf[:]); n <= 0 {
			return events
		}
		events = true
	}
}

// check reports whether e was touched, and records it if that matters.
func (s *Set) check(e *entry) bool {
	now := stampOf(e.path)
	if now == e.stamp {
		return false
	}
	if !e.search || now.inode != e.stamp.inode || !slices.Equal(importable(e.path), e.names) {
		s.changed = e.path
	}
	e.stamp = now
	return true
}

func stampOf(path string) stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return stamp{}
	}
	return stamp{inode: info.Ino, size: info.Size, ctime: info.Ctim}
}

var importableSuffixes = []string{".py", ".pyc", ".so", ".pth", ".dist-info", ".egg-info", ".egg-link", ".egg"}

func importable(dir string) []string {
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		isPackage := !entry.Type().IsRegular() && !strings.ContainsAny(name, ".-") && name != "__pycache__"
		if isPackage || slices.Contains(importableSuffixes, filepath.Ext(name)) {
			names = append(names, name)
		}
	}
	return names
}
