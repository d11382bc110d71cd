package daemon

import (
	"context"
	"math"
	"os"
	"slices"

	"turbod/daemon/python"
	"turbod/protocol"
	"turbod/reaper"
)

// maxAncestors bounds a walk up a process table that changes under it.
const maxAncestors = 256

// takeTurn waits for c's turn in the queue. A call that a running module makes
// does not wait, because the turn that it would wait for may be that module's.
func (d *daemon) takeTurn(ctx context.Context, c *call) error {
	limit := c.req.Settings.MaxWorkers
	if d.queue.TryEnter(limit) {
		return nil
	}
	if comesFromModule(c.pid) {
		limit = math.MaxInt
	}
	err := d.queue.Enter(ctx, limit)
	if ctx.Err() != nil {
		return err
	}
	return protocol.Coded(protocol.CodeQueueFull, err)
}

// comesFromModule reports whether a process is, or descends from, a worker of
// any daemon: two daemons' modules could each be waiting for the other.
func comesFromModule(pid int) bool {
	for range maxAncestors {
		process, err := reaper.Look(pid)
		if err != nil {
			return false
		}
		if process.Parent == os.Getpid() || slices.ContainsFunc(process.Args(), python.IsBootScript) {
			return true
		}
		pid = process.Parent
	}
	return false
}
