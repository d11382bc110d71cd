package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"turbod/reaper"
)

// Proc is a live process, as /proc showed it. Zombies are not live.
type Proc struct {
	PID, Parent int
	Args        []string
	Environ     []string // As it was started.

	id reaper.ProcessID
}

func (p Proc) String() string {
	return fmt.Sprintf("\n  %d (child of %d) %s", p.PID, p.Parent, clip(strings.Join(p.Args, " "), 300))
}

// Alive reports whether this same process, not a zombie or a reuse of its pid, still runs.
func (p Proc) Alive() bool {
	_, alive := p.id.Look()
	return alive
}

// Signal signals the process, unless it has ended.
func (p Proc) Signal(signal syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, signal)
	}
}

// IsDaemon reports whether it is "turbod serve".
func (p Proc) IsDaemon() bool {
	return len(p.Args) > 1 && strings.HasSuffix(p.Args[0], "turbod") && p.Args[1] == "serve"
}

// Alive reports whether pid names a process that is not a zombie.
func Alive(pid int) bool {
	p, err := reaper.Look(pid)
	return err == nil && !p.Ended
}

// Processes returns the sandbox's processes: those that have its directory in their environment
// or command line, and their descendants.
func (s *Sandbox) Processes() []Proc {
	var ours, others []Proc
	member := map[int]bool{}
	for _, found := range reaper.Processes() {
		pid := found.PID
		if pid == os.Getpid() {
			continue
		}
		p := Proc{PID: pid, Parent: found.Parent, id: found.ProcessID, Args: readList(pid, "cmdline"), Environ: readList(pid, "environ")}
		if mentions(p.Args, s.Dir) || mentions(p.Environ, s.Dir) {
			ours, member[pid] = append(ours, p), true
		} else {
			others = append(others, p)
		}
	}
	for grew := true; grew; {
		grew = false
		for _, p := range others {
			if member[p.Parent] && !member[p.PID] {
				ours, member[p.PID], grew = append(ours, p), true, true
			}
		}
	}
	slices.SortFunc(ours, func(a, b Proc) int { return a.PID - b.PID })
	return ours
}

// Daemons returns the sandbox's "turbod serve" processes, whether or not they would answer.
func (s *Sandbox) Daemons() []Proc {
	all := s.Processes()
	return filter(all, func(p Proc) bool {
		// Between its fork and its exec, a daemon's child looks like a second daemon.
		forked := slices.ContainsFunc(all, func(q Proc) bool { return q.PID == p.Parent && q.IsDaemon() })
		return p.IsDaemon() && !forked
	})
}

// Pythons returns the daemons' bases, templates and workers.
func (s *Sandbox) Pythons() []Proc {
	return filter(s.Processes(), func(p Proc) bool {
		return len(p.Args) > 0 && strings.Contains(p.Args[0], "python") && mentions(p.Args, s.RuntimeDir)
	})
}

// OldTurboServers returns the servers that cloud.common's turbo mode started. They ignore
// SIGTERM, so a test that runs such a collection stock must end them with KillOldTurboServers.
func (s *Sandbox) OldTurboServers() []Proc {
	return filter(s.Processes(), func(p Proc) bool {
		return slices.Contains(p.Args, "--socket-path") && mentions(p.Args, "turbo")
	})
}

// KillOldTurboServers ends OldTurboServers.
func (s *Sandbox) KillOldTurboServers() {
	s.t.Helper()
	s.WaitFor("the old turbo servers to die", func() bool {
		servers := s.OldTurboServers()
		for _, p := range servers {
			p.Signal(syscall.SIGKILL)
		}
		return len(servers) == 0
	})
}

// Zombies returns the unreaped children of the sandbox's processes.
func (s *Sandbox) Zombies() []int {
	var zombies []int
	parents := s.Processes()
	for _, found := range reaper.ProcessTable() {
		if found.Ended && slices.ContainsFunc(parents, func(p Proc) bool { return p.PID == found.Parent }) {
			zombies = append(zombies, found.PID)
		}
	}
	return zombies
}

// WaitGone fails the test unless all of the sandbox's processes soon end by themselves.
func (s *Sandbox) WaitGone() {
	s.t.Helper()
	s.WaitFor("every process to end", func() bool { return len(s.Processes()) == 0 })
}

func (s *Sandbox) endProcesses() {
	var started []*Process
	for key := range s.running.Range {
		started = append(started, key.(*Process))
	}
	for _, p := range started {
		if !(Proc{Args: p.cmd.Args}).IsDaemon() {
			p.Signal(syscall.SIGKILL)
		}
	}
	var left []Proc
	asked := map[int]bool{}
	gone := eventually(waitTimeout, func() bool {
		left = s.Processes()
		for _, p := range left {
			// An SSH ControlPersist master is meant to outlive its playbook.
			if !asked[p.PID] && (p.IsDaemon() || mentions(p.Args, "[mux]")) {
				asked[p.PID] = true
				p.Signal(syscall.SIGTERM)
				p.Signal(syscall.SIGCONT)
			}
		}
		return len(left) == 0
	})
	if !gone {
		s.t.Errorf("processes outlived the test: %v", left)
	}
	for _, p := range left {
		p.Signal(syscall.SIGKILL)
	}
	for _, p := range started {
		p.Signal(syscall.SIGKILL)
		p.Wait()
	}
}

func readList(pid int, name string) []string {
	return strings.FieldsFunc(readProc(pid, name), func(r rune) bool { return r == 0 })
}

// readProc returns "" for a process that has gone or that we may not read.
func readProc(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

func mentions(list []string, part string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.Contains(item, part) })
}

func filter[E any](list []E, keep func(E) bool) []E {
	return slices.DeleteFunc(slices.Clone(list), func(e E) bool { return !keep(e) })
}
