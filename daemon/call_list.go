package daemon

import (
	"cmp"
	"context"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"turbod/protocol"
)

// A callList lists the calls that hold the daemon, and counts those that have ended.
type callList struct {
	mu        sync.Mutex
	lastID    uint64
	committed uint64
	open      map[uint64]*entry
	modules   map[string]*protocol.ModuleStats
	trim      *time.Timer
}

type entry struct {
	protocol.RunningCall
	began  time.Time
	cancel context.CancelCauseFunc
}

func newCallList() *callList {
	return &callList{
		open:    map[uint64]*entry{},
		modules: map[string]*protocol.ModuleStats{},
		trim:    time.AfterFunc(trimDelay, debug.FreeOSMemory),
	}
}

// begin enters a queued call, which cancel can end.
func (l *callList) begin(module string, clientPID int, cancel context.CancelCauseFunc) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	e := &entry{began: time.Now(), cancel: cancel}
	e.RunningCall = protocol.RunningCall{ID: l.lastID, Module: module, Phase: protocol.PhaseQueued, ClientPID: clientPID}
	l.open[e.ID] = e
	l.trim.Stop()
	return e
}

func (l *callList) warming(e *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Phase = protocol.PhaseWarming
}

func (l *callList) running(e *entry, workerPID int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Phase, e.WorkerPID = protocol.PhaseRunning, workerPID
	l.committed++
}

// end removes e, and reports whether it was still there. exit counts only if the call ran.
func (l *callList) end(e *entry, exit protocol.Exit) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[e.ID] == nil {
		return false
	}
	if delete(l.open, e.ID); len(l.open) == 0 {
		l.trim.Reset(trimDelay)
	}
	stats := l.modules[e.Module]
	if e.Phase != protocol.PhaseRunning || (stats == nil && len(l.modules) >= maxModules) {
		return true
	}
	if stats == nil {
		stats = &protocol.ModuleStats{Module: e.Module}
		l.modules[e.Module] = stats
	}
	seconds := time.Since(e.began).Seconds()
	stats.Calls++
	stats.Mean += (seconds - stats.Mean) / float64(stats.Calls)
	stats.Max = max(stats.Max, seconds)
	if exit != (protocol.Exit{}) {
		stats.Failed++
	}
	return true
}

// cancel ends call id, and reports whether there was one.
func (l *callList) cancel(id uint64, cause error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.open[id]
	if e != nil {
		e.cancel(cause)
	}
	return e != nil
}

func (l *callList) cancelAll(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.open {
		e.cancel(cause)
	}
}

func (l *callList) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

// describe fills in the calls' part of status.
func (l *callList) describe(status *protocol.Status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	status.Calls, status.Running, status.Modules = l.committed, []protocol.RunningCall{}, []protocol.ModuleStats{}
	for _, e := range l.open {
		call := e.RunningCall
		call.Seconds = time.Since(e.began).Seconds()
		if status.Running = append(status.Running, call); call.Phase == protocol.PhaseQueued {
			status.Queued++
		} else {
			status.Active++
		}
	}
	slices.SortFunc(status.Running, func(a, b protocol.RunningCall) int { return cmp.Compare(a.ID, b.ID) })
	for _, module := range slices.Sorted(maps.Keys(l.modules)) {
		status.Modules = append(status.Modules, *l.modules[module])
	}
}
