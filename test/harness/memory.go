package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A MemoryGroup is a version 1 memory cgroup below ours. It needs root.
type MemoryGroup struct {
	Dir     string
	sandbox *Sandbox
}

// NewMemoryGroup makes one with a limit. When the test ends, it must soon be empty.
func (s *Sandbox) NewMemoryGroup(mebibytes int) MemoryGroup {
	s.t.Helper()
	ours := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindStringSubmatch(s.Read("/proc/self/cgroup"))
	if ours == nil {
		s.t.Fatalf("harness: this test needs cgroup v1's memory controller")
	}
	g := MemoryGroup{filepath.Join("/sys/fs/cgroup/memory", ours[1], filepath.Base(s.Dir)), s}
	must(s.t, os.Mkdir(g.Dir, 0o755))
	s.t.Cleanup(func() { s.WaitFor("an empty cgroup", func() bool { return os.Remove(g.Dir) == nil }) })
	must(s.t, os.WriteFile(g.Dir+"/memory.limit_in_bytes", []byte(strconv.Itoa(mebibytes<<20)), 0))
	return g
}

// Add moves a process into the group.
func (g MemoryGroup) Add(pid int) {
	must(g.sandbox.t, os.WriteFile(g.Dir+"/cgroup.procs", []byte(strconv.Itoa(pid)), 0))
}

// Kills returns how many of its processes the kernel has killed for memory.
func (g MemoryGroup) Kills() int {
	_, count, _ := strings.Cut(g.sandbox.Read(g.Dir+"/memory.oom_control"), "\noom_kill ")
	kills, err := strconv.Atoi(strings.TrimSpace(count))
	must(g.sandbox.t, err)
	return kills
}
