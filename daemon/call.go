package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool"
	"turbod/protocol"
	"turbod/reaper"
)

var (
	errDraining   = errors.New("the daemon is draining")
	errClientGone = errors.New("the client went away")
	errCancelled  = errors.New("an operator cancelled the call")
)

// A call is one admitted request.
type call struct {
	*peer
	req   *pool.Request
	entry *entry
	// ctx ends, with the reason as its cause, when the call must.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	commit  chan commit
	detach  chan struct{}
	signals chan unix.Signal
	run     *run // nil unless it belongs to one
	hold    *reaper.Hold
	queued  bool // it has its turn in the queue
	offered bool
}

// A commit holds the caller's descriptors. Ansible waits for the end of those pipes, so the daemon
// keeps them only until the worker has them.
type commit struct {
	protocol.Commit
	fds []int
}

func (c commit) close() {
	for _, fd := range c.fds {
		_ = unix.Close(fd)
	}
}

// serveCall takes one connection from request to result.
func (d *daemon) serveCall(p *peer, frame protocol.Frame) {
	req := &pool.Request{}
	err := d.checkCall(p, frame, req)
	defer req.Caller.Close()
	d.makeWay(req, frame.Data)
	module := ""
	if req.Payload != nil {
		module = req.Payload.Module()
	}
	if err != nil {
		d.decline(p, module, err)
		return
	}
	hold := d.idle.Admit()
	if hold == nil {
		d.decline(p, module, errDraining)
		return
	}
	defer hold.Release()

	c := &call{
		peer: p, req: req, run: d.runs.join(req.Run), hold: hold,
		commit: make(chan commit), detach: make(chan struct{}), signals: make(chan unix.Signal, 8),
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	defer c.cancel(nil)
	c.entry = d.calls.begin(module, p.pid, c.cancel)
	go c.listen()

	exit, err := d.dispatch(c)
	d.endCall(c, exit)
	switch {
	case err == nil:
		_ = c.Write(protocol.KindExit, exit, nil)
	case errors.Is(err, errClientGone):
	case errors.Is(err, errCancelled): // a decline would have it run cold
		d.journal.record(protocol.EventCancel, module, err.Error())
		_ = c.Write(protocol.KindExit, protocol.Exit{Error: err.Error() + " before the module ran"}, nil)
	default:
		d.decline(p, module, err)
	}
}

// endCall takes c out of the queue and off the list of calls, once.
func (d *daemon) endCall(c *call, exit protocol.Exit) {
	if c.queued {
		c.queued = false
		d.queue.Leave()
	}
	if d.calls.end(c.entry, exit) && c.offered {
		c.run.used(d.TTLIsSet || c.req.Settings.TTL != nil)
	}
}

// dispatch queues the call, gets it a worker, and runs it if the client commits.
// An error means that nothing of the module ran.
func (d *daemon) dispatch(c *call) (exit protocol.Exit, err error) {
	// Until the offer, a call also ends when the daemon starts to drain.
	preparing, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	defer context.AfterFunc(d.serving, func() { stop(errDraining) })()
	go c.sendWaits(preparing)

	if err := d.takeTurn(preparing, c); err != nil {
		return exit, err
	}
	c.queued = true
	d.calls.warming(c.entry)
	if c.req.Code, err = d.store.Put(c.req.Payload); err != nil {
		return exit, err
	}
	defer d.store.Release(c.req.Code)
	worker, err := d.pool.Acquire(preparing, c.req)
	if protocol.CodeOf(err) == protocol.CodeCallerLimits && d.Spawned && c.entry.ID > 1 { // its successor inherits this caller's
		d.drain("a caller has higher limits")
	}
	if err != nil {
		return exit, err
	}
	stop(nil)
	if !c.ahead {
		c.run.waited(worker.Waited())
	}

	c.offered = true
	_ = c.Write(protocol.KindOffer, protocol.Offer{Adapter: worker.HasAdapter()}, nil) // listen notices a client that has gone
	select {
	case committed := <-c.commit:
		err = worker.Start(committed.Commit, committed.fds)
		committed.close()
	case <-c.ctx.Done():
		worker.Abandon()
		err = context.Cause(c.ctx)
	}
	if err != nil {
		return exit, err
	}
	c.hold.Commit(c.req.Settings.TTLOr(d.TTL))
	d.calls.running(c.entry, worker.PID())
	return d.run(c, worker), nil
}

// run runs a committed call, and ends it early if its client goes, its time is
// up or an operator says so.
func (d *daemon) run(c *call, worker *pool.Worker) protocol.Exit {
	if limit := c.req.Settings.CallTimeout; limit > 0 {
		timer := time.AfterFunc(limit, func() { c.cancel(fmt.Errorf("the call ran longer than TURBO_CALL_TIMEOUT (%s)", limit)) })
		defer timer.Stop()
	}
	ended := make(chan protocol.Exit, 1)
	go func() { ended <- worker.Wait() }()

	forwarded := false
	for detach := c.detach; ; {
		select {
		case sig := <-c.signals:
			forwarded = worker.Signal(sig) || forwarded
		case <-detach:
			if len(c.signals) > 0 { // they came first, and the daemon may exit at once
				continue
			}
			detach = nil
			worker.Detach()
			d.journal.record(protocol.EventDetach, c.entry.Module, "nobody waits for it any more, so it runs on by itself")
			d.endCall(c, protocol.Exit{})
			c.hold.Release()
		case exit := <-ended:
			if exit.Error != "" {
				d.journal.record(protocol.EventCrash, c.entry.Module, exit.Error)
			} else if exit.Signal != 0 && !forwarded {
				d.journal.record(protocol.EventCrash, c.entry.Module, "the worker died of "+unix.SignalName(unix.Signal(exit.Signal)))
			}
			return exit
		case <-c.ctx.Done():
			worker.Signal(unix.SIGKILL)
			why := context.Cause(c.ctx).Error()
			exit := <-ended
			if exit.Signal != int(unix.SIGKILL) && exit.Error == "" {
				return exit // it had just ended by itself
			}
			d.journal.record(protocol.EventCancel, c.entry.Module, why)
			return protocol.Exit{Error: why + "; the module was killed, and may have done part of its work"}
		}
	}
}

// listen reads the client's frames until the connection closes.
func (c *call) listen() {
	for committed, detached := false, false; ; {
		frame, fds, err := c.ReadFiles()
		passed := commit{fds: fds}
		if err == nil && frame.Kind == protocol.KindCommit && !committed && frame.Decode(&passed.Commit) == nil {
			select {
			case c.commit <- passed:
				committed = true
				continue
			case <-c.ctx.Done():
			}
		}
		passed.close()
		var signal protocol.Signal
		switch {
		case err != nil:
			c.cancel(errClientGone)
			return
		case frame.Kind == protocol.KindDetach && committed && !detached:
			detached = true
			close(c.detach)
		case frame.Kind == protocol.KindSignal && frame.Decode(&signal) == nil:
			select {
			case c.signals <- unix.Signal(signal.Number):
			default: // pending signals merge in the kernel too
			}
		}
	}
}

// sendWaits lets the client tell a slow warm-up from a stopped daemon.
func (c *call) sendWaits(preparing context.Context) {
	ticker := time.NewTicker(protocol.WaitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = c.Write(protocol.KindWait, nil, nil)
		case <-preparing.Done():
			return
		}
	}
}
