package reaper

import "time"

// A Lease puts the deadline off while a run lives. Unlike a Hold it lapses
// unless it is renewed, and it never delays a daemon that was told to drain.
type Lease struct {
	idle  *Idle
	ended bool
}

// NewLease returns a lease that is not yet in force.
func (t *Idle) NewLease() *Lease { return &Lease{idle: t} }

// Renew keeps the daemon for term from now. A term of zero lets the lease lapse.
func (l *Lease) Renew(term time.Duration) {
	t := l.idle
	t.mu.Lock()
	defer t.mu.Unlock()
	if !l.ended {
		t.leases[l] = time.Now().Add(term)
		t.settle()
	}
}

// InForce reports whether the lease keeps the daemon now.
func (l *Lease) InForce() bool {
	t := l.idle
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.isClosed && time.Until(t.leases[l]) > 0
}

// End is final. If the lease was in force, the daemon stays for at least ttl more.
func (l *Lease) End(ttl time.Duration) {
	t := l.idle
	t.mu.Lock()
	defer t.mu.Unlock()
	if end := time.Now().Add(ttl); time.Until(t.leases[l]) > 0 && end.After(t.deadline) {
		t.deadline = end
	}
	l.ended = true
	delete(t.leases, l)
	t.settle()
}

// leased is the time until the last lease lapses.
func (t *Idle) leased() (left time.Duration) {
	for _, lapse := range t.leases {
		left = max(left, time.Until(lapse))
	}
	return left
}
