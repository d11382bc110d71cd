package report

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// maxMoments bounds a timeline's memory. When it has as many, it adds up the older half.
const maxMoments = 1 << 16

// A Timeline divides one controller's time, so that the parts add up to it however many tasks
// run at once. Ansible is waiting only while every running task is, and is working otherwise.
// A wait is for warm-ups in the share of the waiting tasks that want one.
//
// It is safe for concurrent use. The zero value is empty.
type Timeline struct {
	mu      sync.Mutex
	pending []protocol.Moment // in no order
	at      time.Duration     // up to which the time has been divided
	open    [protocol.Activities]int
	waits   [protocol.Activities]time.Duration

	began, ended time.Duration // zero until the hook's last word
	blind        bool
}

// Take reports whether the note was for the timeline alone.
func (t *Timeline) Take(note protocol.Note) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch note.Kind {
	case protocol.NoteMoments:
		t.add(note.Moments...)
	case protocol.NoteWaited:
		// A host's clock is not ours, but its note comes while the task still waits.
		if isTime(note.Seconds) {
			now := monotonic()
			began := max(now-time.Duration(note.Seconds*float64(time.Second)), 0)
			t.add(protocol.Begins(protocol.WarmUpWait, began), protocol.Ends(protocol.WarmUpWait, now))
		}
	case protocol.NoteLasted:
		if len(note.Moments) == 2 {
			t.began, t.ended = note.Moments[0].Time(), note.Moments[1].Time()
		}
	default:
		// Mitogen waits for hosts where the hook does not see it.
		t.blind = t.blind || note.Code == protocol.CodeMitogen
		return false
	}
	return true
}

func (t *Timeline) add(moments ...protocol.Moment) {
	if t.pending = append(t.pending, moments...); len(t.pending) >= maxMoments {
		slices.Sort(t.pending)
		half := len(t.pending) / 2
		for _, moment := range t.pending[:half] {
			t.pass(moment)
		}
		t.pending = slices.Delete(t.pending, 0, half)
	}
}

func (t *Timeline) pass(moment protocol.Moment) {
	t.advance(moment.Time())
	t.open[moment.Activity()] += moment.Change()
}

func (t *Timeline) advance(to time.Duration) {
	span := max(to-t.at, 0)
	t.at += span
	hosts, pauses := t.open[protocol.HostWait], t.open[protocol.Pause]
	switch {
	case t.open[protocol.Work] > hosts+pauses:
	case hosts > 0 && t.open[protocol.Work] > 0: // a fork that was killed never ends its wait
		share := span * time.Duration(min(max(t.open[protocol.WarmUpWait], 0), hosts)) / time.Duration(hosts)
		t.waits[protocol.WarmUpWait] += share
		t.waits[protocol.HostWait] += span - share
	case pauses > 0:
		t.waits[protocol.Pause] += span
	}
}

// Finish returns the note of the controller's times. There is none if they were not all measured.
func (t *Timeline) Finish() (note protocol.Note, measured bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.blind || t.ended <= t.began {
		return note, false
	}
	slices.Sort(t.pending)
	for _, moment := range t.pending {
		if moment.Time() <= t.ended {
			t.pass(moment)
		}
	}
	t.pending = nil
	t.advance(t.ended)
	t.waits[protocol.Work] = t.ended - t.began - t.waits[protocol.HostWait] - t.waits[protocol.WarmUpWait] - t.waits[protocol.Pause]
	note.Kind = protocol.NoteTimes
	for _, spent := range t.waits {
		note.Times = append(note.Times, spent.Seconds())
	}
	return note, true
}

// monotonic reads the hook's clock.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has that one
	return time.Duration(now.Nano())
}

// isTime refuses NaN, which JSON lacks, and other nonsense.
func isTime(seconds float64) bool { return seconds > 0 && seconds < (1000*24*time.Hour).Seconds() }
