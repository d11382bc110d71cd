// Package reaper decides when a daemon ends, and makes sure that it and its
// processes do.
package reaper

import (
	"sync"
	"time"
)

// minStaleAge keeps a tiny TTL from ending what calls that overlap could share.
const minStaleAge = time.Second

// Idle is a daemon's deadline. It does no I/O.
//
//	open ── deadline passes with no hold, or Close ──▶ closed ── last hold ends ──▶ drained
//
// Admitting a call and closing share one lock, so a call is either refused or
// keeps the daemon alive.
type Idle struct {
	closed  chan struct{}
	drained chan struct{}
	stale   chan struct{}

	mu        sync.Mutex
	holds     map[*Hold]struct{}
	leases    map[*Lease]time.Time // when each lapses
	deadline  time.Time
	lastBegun time.Time // the latest commit, and its TTL after it
	served    bool      // the deadline comes from a call, not from the start
	isClosed  bool
	timer     *time.Timer
}

// A Hold keeps the daemon alive until it is released.
type Hold struct {
	idle      *Idle
	committed bool
	ttl       time.Duration
}

// NewIdle returns a deadline ttl from now, and a first hold, so that even a
// ttl of zero lets the daemon finish starting.
func NewIdle(ttl time.Duration) (*Idle, *Hold) {
	t := &Idle{closed: make(chan struct{}), drained: make(chan struct{}), deadline: time.Now().Add(ttl)}
	t.stale = make(chan struct{}, 1)
	t.leases = map[*Lease]time.Time{}
	first := &Hold{idle: t}
	t.holds = map[*Hold]struct{}{first: {}}
	t.timer = time.AfterFunc(time.Hour, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.settle()
	})
	t.timer.Stop()
	return t, first
}

// Admit returns a hold, or nil if the daemon has decided to exit.
func (t *Idle) Admit() *Hold {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return nil
	}
	h := &Hold{idle: t}
	t.holds[h] = struct{}{}
	return h
}

// Commit makes the hold's release move the deadline to at least ttl later.
// A hold that is never committed leaves the deadline alone.
func (h *Hold) Commit(ttl time.Duration) {
	h.idle.mu.Lock()
	defer h.idle.mu.Unlock()
	h.committed, h.ttl = true, ttl
	h.idle.lastBegun = time.Now().Add(max(ttl, minStaleAge))
	h.idle.settle()
}

// Release ends the hold. Later calls do nothing.
func (h *Hold) Release() {
	t := h.idle
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, held := t.holds[h]; !held {
		return
	}
	delete(t.holds, h)
	if end := time.Now().Add(h.ttl); h.committed && (!t.served || end.After(t.deadline)) {
		t.deadline, t.served = end, true
	}
	t.settle()
}

// Close refuses all further calls, whatever the deadline.
func (t *Idle) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.close()
	t.settle()
}

// Closed is closed once no more calls are admitted.
func (t *Idle) Closed() <-chan struct{} { return t.closed }

// Drained is closed once, besides, every hold has been released.
func (t *Idle) Drained() <-chan struct{} { return t.drained }

// Stale gets a value when the deadline would have passed, but for calls that have long been running.
func (t *Idle) Stale() <-chan struct{} { return t.stale }

// Remaining is the time left if every hold were released now.
func (t *Idle) Remaining() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return 0
	}
	left, served := max(time.Until(t.deadline), 0), t.served
	for h := range t.holds {
		if h.committed && (!served || h.ttl > left) {
			left, served = h.ttl, true
		}
	}
	return max(left, t.leased())
}

// settle moves to whichever state is due.
func (t *Idle) settle() {
	if len(t.holds) > 0 {
		t.settleRunning()
		return
	}
	if left := max(time.Until(t.deadline), t.leased()); left > 0 && !t.isClosed {
		t.timer.Reset(left)
		return
	}
	t.timer.Stop()
	t.close()
	select {
	case <-t.drained:
	default:
		close(t.drained)
	}
}

func (t *Idle) settleRunning() {
	for h := range t.holds {
		if !h.committed { // its commit or release settles again
			return
		}
	}
	if left := max(time.Until(t.deadline), time.Until(t.lastBegun), t.leased()); left > 0 {
		t.timer.Reset(left)
		return
	}
	select {
	case t.stale <- struct{}{}:
	default:
	}
}

func (t *Idle) close() {
	if !t.isClosed {
		t.isClosed = true
		close(t.closed)
	}
}
