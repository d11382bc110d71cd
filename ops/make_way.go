package ops

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"turbod/protocol"
	"turbod/protocol/conflict"
	"turbod/reaper"
)

// MakeWay stops each idle daemon that self may reach and that holds what a task needs. If self's
// own Pythons do, it calls reload. It returns when they have gone, or after protocol.MakeWayTimeout.
func MakeWay(needs conflict.Needs, self Daemon, reload func()) {
	ctx, cancel := context.WithTimeout(context.Background(), protocol.MakeWayTimeout)
	defer cancel()
	daemons, err := FindEveryones()
	if err != nil {
		daemons, _ = Scope{UID: self.UID, Dirs: []string{self.Place().Dir}}.Find()
	}
	var leaving sync.WaitGroup
	defer leaving.Wait()
	for _, d := range daemons {
		if d.Process == self.Process || link(d.Process, "ns/mnt") != link(self.Process, "ns/mnt") {
			continue
		}
		named := d.UID != self.UID && slices.Contains(needs.Accounts, d.UID)
		if named || uses(d.Process, needs.Mounts) || len(d.pythonsUsing(needs)) > 0 {
			leaving.Go(func() {
				// A module that still runs would be in stock's way too.
				if status, err := d.ask(protocol.KindStatus, nil, listTimeout); err == nil && status.Active > 0 {
					return
				}
				_, _ = d.ask(protocol.KindStop, nil, listTimeout) // it may be exiting already
				_ = d.Process.Wait(ctx)
			})
		}
	}
	if own := self.pythonsUsing(needs); len(own) > 0 {
		reload()
		for _, p := range own {
			_ = p.Wait(ctx)
		}
	}
}

func (d Daemon) pythonsUsing(needs conflict.Needs) []reaper.Process {
	if len(needs.Mounts)+len(needs.Programs) == 0 {
		return nil
	}
	return slices.DeleteFunc(d.pythons(), func(p reaper.Process) bool {
		return !uses(p.ProcessID, needs.Mounts) && !slices.Contains(needs.Programs, link(p.ProcessID, "exe"))
	})
}

// uses reports whether a process has its directory, or an open or mapped file, below one of mounts.
// It goes by name, since a lost file server would never answer a stat.
func uses(p reaper.ProcessID, mounts []string) bool {
	if len(mounts) == 0 {
		return false
	}
	maps, _ := os.ReadFile(p.Path("maps"))
	names := string(maps) + " " + link(p, "cwd") + "/"
	descriptors, _ := os.ReadDir(p.Path("fd"))
	for _, fd := range descriptors {
		names += " " + link(p, filepath.Join("fd", fd.Name())) + "/"
	}
	return slices.ContainsFunc(mounts, func(mount string) bool { return strings.Contains(names, " "+mount+"/") })
}

func link(p reaper.ProcessID, name string) string {
	target, _ := os.Readlink(p.Path(name))
	return target
}
