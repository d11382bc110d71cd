package daemon

import (
	"fmt"
	"runtime/debug"
	"time"

	"turbod/protocol"
	"turbod/protocol/room"
)

// watchRoom gives memory and disk back as other programs, or running modules, come to need them.
// No kernel offers an unprivileged event for that under every kind of cgroup, so it looks: the
// less is free, the more often.
func (d *daemon) watchRoom() {
	for reported := ""; ; {
		memory, disk := room.Memory(), room.Disk(d.Place.Dir)
		code, reason := "", ""
		switch {
		case memory.Spare() < 0:
			code, reason = protocol.CodeLowMemory, fmt.Sprintf("%s had less than %d MiB of memory free", memory.Of, memory.Reserve>>20)
		case disk.Spare() < 0:
			code, reason = protocol.CodeLowDisk, fmt.Sprintf("the file system of %s was nearly full", d.Place.Dir)
		}
		if code != "" && d.giveBack(code, reason, -memory.Spare()) && code != reported {
			event := protocol.Event{Kind: protocol.EventDegraded, Code: code, Reason: "idle Python processes were ended, because " + reason}
			d.journal.add(event)
			d.runs.reportToAll(event)
		}
		reported = code
		pause := time.Duration(float64(memory.Free-lastMemory) / fastestAllocation * float64(time.Second))
		select {
		case <-d.serving.Done():
			return
		case <-time.After(min(max(pause, minRoomInterval), maxRoomInterval)):
		}
	}
}

// giveBack ends half of the idle Pythons for a slight shortage of memory, and otherwise all that it
// can. A daemon that an operator started stays, since a successor would only take its place. It
// reports whether anything was ended.
func (d *daemon) giveBack(code, reason string, shortage int64) bool {
	if code == protocol.CodeLowMemory && shortage < room.Growth && d.pool.Shed(0.5) {
		return true
	}
	shed := d.pool.Shed(1)
	if d.Spawned {
		d.drain(reason)
	} else if code == protocol.CodeLowDisk {
		d.store.Empty()
	}
	return shed
}

// shedWhenStale ends what is idle when only running calls, such as async jobs, keep the daemon.
func (d *daemon) shedWhenStale() {
	for {
		select {
		case <-d.serving.Done():
			d.pool.Shed(1)
			return
		case <-d.idle.Stale():
			if d.pool.Shed(1) {
				d.journal.record(protocol.EventRetire, "", "all idle Pythons: no call has begun or ended for the TTL")
			}
			debug.FreeOSMemory()
		}
	}
}
