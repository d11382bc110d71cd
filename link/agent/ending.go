package agent

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"turbod/link/wire"
	"turbod/protocol/conflict"
	"turbod/protocol/rundir"
)

// makeWay reports whether the agent itself must go before the request's work runs.
func (r *request) makeWay() (inTheWay bool) {
	needs := conflict.Of([]byte(r.MakeWay))
	if r.login.holds(needs) {
		return true
	}
	if r.inbox != nil && !r.Warm { // the daemon that runs it knows better who must go
		r.inbox.MakeWay(needs)
	}
	return false
}

func (l *login) holds(needs conflict.Needs) bool {
	return slices.ContainsFunc(slices.Concat([]string{l.client}, rundir.Candidates(os.Geteuid()), rundir.Candidates(0)), needs.Unmounts)
}

// end returns when the agent may exit.
func (a *agent) end(ending wire.Ending) {
	if a.inContainer { // every daemon goes with its link, so there are no strays
		ending = wire.EndLogin
	}
	var tidying sync.WaitGroup
	tidying.Go(func() { <-a.background })
	a.mu.Lock()
	for _, r := range a.requests {
		if r.abandoned() {
			tidying.Go(func() { <-r.released })
		}
	}
	a.mu.Unlock()
	tidied := make(chan struct{})
	go func() {
		tidying.Wait()
		a.dismissStandbys()
		close(tidied)
	}()
	select {
	case <-tidied:
	case <-time.After(tidyTimeout):
	}
	if a.inbox != nil && ending >= wire.EndSession {
		a.inbox.StopDaemons(func(uid int) bool { return ending >= wire.EndLogin || (uid != 0 && uid != os.Geteuid()) })
	}
	if ending == wire.EndEverything {
		awaitStrays()
	}
}

func (a *agent) dismissStandbys() {
	a.mu.Lock()
	tokens := slices.Collect(maps.Keys(a.standbys))
	a.mu.Unlock()
	for _, token := range tokens {
		a.dismissStandby(token)
	}
}

// awaitStrays sees off the daemons that earlier links have left. Another user's cannot be told to
// go, but leaves at the end of its TTL.
func awaitStrays() {
	for _, pid := range strays() {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	for began := time.Now(); len(strays()) > 0 && time.Since(began) < wire.StraysTimeout; {
		time.Sleep(50 * time.Millisecond)
	}
}

func strays() (pids []int) {
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	self, _ := os.Executable()
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		program, args, _ := strings.Cut(string(cmdline), "\x00")
		if (program != self && !isUploaded(filepath.Dir(program))) || !strings.HasPrefix(args, "serve\x00") || !strings.Contains(args, "\x00--spawned\x00") {
			continue
		}
		if theirs, err := os.Readlink(dir + "/ns/mnt"); err != nil || theirs == ours { // not a container's
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}
