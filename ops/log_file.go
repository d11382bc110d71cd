package ops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/rundir"
)

// A logFile reads one collection's events, whether or not it has a daemon.
type logFile struct {
	path    string
	file    *os.File
	partial []byte // a line that is still being written
	earlier []protocol.Event
}

// Logged returns the collections that have a log.
func (s Scope) Logged() []string {
	var names []string
	dirs, _ := s.existing()
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name, is := strings.CutSuffix(entry.Name(), ".log"); is && rundir.CheckCollection(name) == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// openLog opens a collection's log: the latest, if the scope has several.
func (s Scope) openLog(collection string) (*logFile, error) {
	dirs, err := s.existing()
	if err != nil {
		return nil, err
	}
	log, latest := &logFile{}, time.Time{}
	for _, dir := range dirs {
		path := rundir.Place{Dir: dir, Collection: collection}.Log()
		if info, err := os.Lstat(path); err == nil && info.ModTime().After(latest) {
			log.path, latest = path, info.ModTime()
		}
	}
	if log.path == "" {
		return nil, notFound(fmt.Sprintf("no log for %s in %s", collection, strings.Join(s.Dirs, " or ")))
	}
	if log.file, err = rundir.OpenRegular(log.path); err != nil {
		return nil, err
	}
	// If it was rotated just now, the predecessor is the file that we have open.
	if old, err := rundir.OpenRegular(log.path + eventlog.OldSuffix); err == nil {
		defer func() { _ = old.Close() }()
		if !sameFile(old, log.file) {
			log.earlier, _ = (&logFile{file: old}).readOn()
		}
	}
	return log, nil
}

// read returns the events that no earlier read has, oldest first and safe to print.
func (l *logFile) read() ([]protocol.Event, error) {
	// Looking for a new file first means that the old one is read to its very end.
	next, nextErr := rundir.OpenRegular(l.path)
	events, err := l.readOn()
	events, l.earlier = append(l.earlier, events...), nil
	switch {
	case errors.Is(nextErr, fs.ErrNotExist):
		return events, err
	case nextErr != nil || err != nil || sameFile(next, l.file):
		_ = next.Close()
		return events, errors.Join(err, nextErr)
	}
	_ = l.file.Close()
	l.file, l.partial = next, nil
	more, err := l.readOn()
	return append(events, more...), err
}

func (l *logFile) readOn() ([]protocol.Event, error) {
	text, err := io.ReadAll(io.LimitReader(l.file, 16*eventlog.MaxSize))
	text = append(l.partial, text...)
	end := bytes.LastIndexByte(text, '\n') + 1
	l.partial = bytes.Clone(text[end:])
	return eventlog.Parse(text[:end]), err
}

func sameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}
