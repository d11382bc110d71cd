package daemon

import (
	"cmp"
	"slices"

	"turbod/daemon/python"
	"turbod/protocol/inherit"
	"turbod/reaper"
)

// watchLogin drains a daemon whose login or batch job has ended, since no caller can be like it again.
func (d *daemon) watchLogin() {
	own := inherit.LoginOf(0)
	// Process 1's login never ends. Where /proc hides others' processes, the end cannot be seen.
	if !d.Spawned || !inherit.Look(1).Visible() || inherit.LoginOf(1) == own {
		return
	}
	for d.serving.Err() == nil {
		member, found := oldestOf(own)
		if !found {
			member, found = oldestOf(own) // one may have started another and ended as we looked
		}
		if !found {
			d.drain("its login session has ended")
		} else if member.Wait(d.serving) != nil {
			return
		}
	}
}

// oldestOf leaves out daemons and their Pythons.
func oldestOf(login string) (reaper.Process, bool) {
	all := reaper.Processes()
	slices.SortFunc(all, func(a, b reaper.Process) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range all {
		if inherit.LoginOf(p.PID) == login && !slices.ContainsFunc(p.Args(), isOurs) {
			return p, true
		}
	}
	return reaper.Process{}, false
}

func isOurs(argument string) bool { return argument == "--spawned" || python.IsBootScript(argument) }
