// Package eventlog writes a collection's log: one JSON object a line, shared
// by its daemons and clients, and capped in size.
package eventlog

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/room"
)

const (
	// MaxSize is the size at which the log becomes its predecessor, replacing the last one.
	MaxSize = 512 << 10
	// OldSuffix ends the predecessor's name.
	OldSuffix = ".1"

	maxText = 1000
	// minFree is below the reserve of package room, so that the log can say why turbod has given way.
	minFree = 12 << 20
)

// ExitOf returns the last event of a daemon that could not write its own.
func ExitOf(pid int, reason string) protocol.Event {
	event := Stamp(protocol.Event{Kind: protocol.EventExit, Reason: reason})
	event.PID = pid
	return event
}

// Stamp makes event one of this process, now, and safe to show.
func Stamp(event protocol.Event) protocol.Event {
	event.Time, event.PID = time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), os.Getpid()
	event.Module, event.Reason, event.Code = Printable(event.Module), Printable(event.Reason), Printable(event.Code)
	return event
}

// Printable makes text that users control safe to show: one bounded line with
// no control characters.
func Printable(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Parse returns a log's events, safe to show. It skips what is no event, such as a line that a full disk cut short.
func Parse(text []byte) (events []protocol.Event) {
	for line := range bytes.Lines(text) {
		var e protocol.Event
		// The next event is then on the same line. Inside a string, this quote would be escaped.
		line = line[max(bytes.LastIndex(line, []byte(`{"time":`)), 0):]
		if json.Unmarshal(line, &e) == nil && e.Kind != "" {
			MakePrintable(&e)
			events = append(events, e)
		}
	}
	return events
}

// MakePrintable makes an event safe to show, whoever wrote it.
func MakePrintable(e *protocol.Event) {
	for _, text := range []*string{&e.Time, &e.Kind, &e.Module, &e.Reason, &e.Code} {
		*text = Printable(*text)
	}
}

// Append adds event to the log at path. It is best effort: a full disk must
// stop neither a call nor an exit.
func Append(path string, event protocol.Event) { write(path, event, os.O_CREATE) }

// AppendIfExists is Append for a directory that someone may be deleting.
func AppendIfExists(path string, event protocol.Event) { write(path, event, 0) }

func write(path string, event protocol.Event, create int) {
	line, err := json.Marshal(event)
	if err != nil || room.Disk(path).Free < minFree {
		return
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|create|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	_, _ = f.Write(append(line, '\n'))

	// Of several writers that find it full, one rotates. None waits for another.
	ours, err := f.Stat()
	if err != nil || ours.Size() < MaxSize || unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return
	}
	if named, err := os.Lstat(path); err == nil && os.SameFile(ours, named) {
		if os.Rename(path, path+OldSuffix) == nil {
			_ = unix.Mknod(path, unix.S_IFREG|0o600, 0)
		}
	}
}
