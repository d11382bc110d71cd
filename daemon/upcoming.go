package daemon

import (
	"context"
	"sync"

	"turbod/daemon/pool"
	"turbod/protocol/settings"
)

// upcoming is the warming of modules that calls have announced; see ansiballz.Upcoming. Only a
// task can reach a daemon through become, so on a remote host this is the way to work ahead.
type upcoming struct {
	serving context.Context
	turn    chan struct{} // so that no SDK is imported twice at once

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
}

func newUpcoming(serving context.Context) *upcoming {
	u := &upcoming{serving: serving, turn: make(chan struct{}, 1)}
	u.ctx, u.cancel = context.WithCancel(serving)
	return u
}

func (u *upcoming) current() context.Context {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.ctx
}

// forget drops all that has been announced so far.
func (u *upcoming) forget() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.cancel()
	u.ctx, u.cancel = context.WithCancel(u.serving)
}

// warmUpcoming follows a call that has been answered. It runs nothing, leaves the deadline where
// the call put it, and leaves any failure for the module's own task to meet.
func (d *daemon) warmUpcoming(c *call) {
	set := c.req.Settings
	set.TTL = new(set.TTLOr(d.TTL))
	if len(c.req.Payload.Upcoming) == 0 || !set.WarmsAhead() {
		return
	}
	hold := d.idle.Admit()
	if hold == nil {
		return
	}
	defer hold.Release()
	c.hold.Release()
	_ = c.socket.Close()
	ctx, cancel := context.WithTimeout(c.upcoming, *set.TTL)
	defer cancel()
	select {
	case d.upcoming.turn <- struct{}{}:
		defer func() { <-d.upcoming.turn }()
	case <-ctx.Done():
		return
	}

	req, adapter := *c.req, c.adapter
	req.Settings.Mode = settings.Fork // holding a resident worker could make a task log in with a second one
	for _, next := range c.req.Payload.Upcoming {
		if ctx.Err() != nil || (adapter && set.Mode != settings.Fork) { // one resident worker serves them all
			return
		}
		if req.Payload = c.req.Payload.For(next); req.Payload.Collection() == d.Place.Collection {
			adapter = d.warm(ctx, req)
		}
	}
}

// warm reports whether an adapter recognises the module.
func (d *daemon) warm(ctx context.Context, req pool.Request) (adapter bool) {
	var err error
	if req.Code, err = d.store.Put(req.Payload); err != nil {
		return false
	}
	defer d.store.Release(req.Code)
	worker, err := d.pool.Acquire(ctx, &req)
	if err != nil {
		return false
	}
	defer worker.Abandon()
	return worker.HasAdapter()
}
