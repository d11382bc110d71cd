package daemon

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"turbod/daemon/systemd"
	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// A journal records what happens: in the collection's log, on the console, and for inspect.
type journal struct {
	path    string
	console bool // stderr gets a copy, as text
	serving context.Context
	runs    *runs

	mu     sync.Mutex
	recent []protocol.Event
	counts map[string]uint64 // by kind
}

func (j *journal) record(kind, module, reason string) {
	j.add(protocol.Event{Kind: kind, Module: module, Reason: reason})
}

// add fills in the event's time and pid.
func (j *journal) add(event protocol.Event) {
	event = eventlog.Stamp(event)
	j.runs.report(event)
	j.mu.Lock()
	j.counts[event.Kind]++
	j.recent = append(j.recent[max(len(j.recent)+1-maxEvents, 0):], event)
	j.mu.Unlock()

	if j.serving.Err() == nil {
		eventlog.Append(j.path, event)
	} else {
		eventlog.AppendIfExists(j.path, event)
	}
	if j.console {
		fmt.Fprintf(os.Stderr, "%s%s: %s\n", systemd.LogPrefix(event.Kind), strings.TrimSpace(event.Kind+" "+event.Module), event.Reason)
	}
}

// describe fills in the events' part of status.
func (j *journal) describe(status *protocol.Status) {
	j.mu.Lock()
	defer j.mu.Unlock()
	status.Events = slices.Clone(j.recent)
	status.Warmups, status.Crashes, status.Declines = j.counts[protocol.EventWarmup], j.counts[protocol.EventCrash], j.counts[protocol.EventDecline]
}
