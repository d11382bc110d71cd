package daemon

import (
	"maps"
	"slices"
	"sync"
	"time"

	"turbod/protocol"
	"turbod/protocol/notes"
	"turbod/reaper"
)

// runs are the live Ansible runs that have called this daemon. The daemon
// connects to each, whichever user it belongs to, and the end of
// that connection is the end of the run.
type runs struct {
	idle  *reaper.Idle
	ttl   time.Duration // how long the daemon outlives a run that held it
	drain func(reason string)

	mu     sync.Mutex
	byName map[string]*run
}

type run struct {
	*notes.Sender
	lease *reaper.Lease
}

// join returns the named run, or nil if it cannot be reached: calls do not depend on that.
func (r *runs) join(name string) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.byName[name]; known != nil || name == "" || len(r.byName) >= maxRuns {
		return known
	}
	sender, err := notes.Dial(name)
	if err != nil {
		return nil
	}
	joined := &run{sender, r.idle.NewLease()}
	r.byName[name] = joined
	go func() { // ends with the run, or with this process
		sender.Wait(func() { r.drain("it is in a task's way") })
		sender.Close()
		joined.lease.End(r.ttl)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.byName, name)
	}()
	return joined
}

// used renews the run's hold as one of its calls ends. If the user has set a TTL, runs hold nothing.
func (r *run) used(ttlIsSet bool) {
	switch {
	case r == nil:
	case ttlIsSet:
		r.lease.Renew(0)
	default:
		r.lease.Renew(runIdleTimeout)
	}
}

// waited tells the run that one of its tasks has just waited for warm-ups.
func (r *run) waited(took time.Duration) {
	if r != nil && took > 0 {
		r.Send(protocol.Note{Kind: protocol.NoteWaited, Seconds: took.Seconds()})
	}
}

// report copies a warm-up or a loss of speed to the run that met it.
func (r *runs) report(event protocol.Event) {
	r.mu.Lock()
	to := r.byName[event.Run]
	r.mu.Unlock()
	if to != nil && (event.Kind == protocol.EventWarmup || event.Kind == protocol.EventDegraded) {
		to.Send(protocol.Note{Kind: event.Kind, Code: event.Code, Reason: event.Reason, Seconds: event.Seconds})
	}
}

// reportToAll is for a loss of speed that no one call met.
func (r *runs) reportToAll(event protocol.Event) {
	r.mu.Lock()
	names := slices.Collect(maps.Keys(r.byName))
	r.mu.Unlock()
	for _, event.Run = range names {
		r.report(event)
	}
}

// holders returns the pid of each run that keeps the daemon now.
func (r *runs) holders() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	pids := []int{}
	for _, run := range r.byName {
		if run.lease.InForce() {
			pids = append(pids, run.PID)
		}
	}
	slices.Sort(pids)
	return pids
}
