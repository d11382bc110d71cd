package room

import (
	"fmt"
	"iter"
	"math"
	"path"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"turbod/protocol"
)

// The reserve is a quarter of each limit, within these bounds. The lower one is what a program
// can take in the time that daemons need to notice, and to end their Pythons.
const (
	minMemoryReserve = 192 << 20
	maxMemoryReserve = 1 << 30
)

// taskReserve is how many processes a cgroup must still allow for a daemon or Python to be started.
const taskReserve = 64

// Growth is the spare memory without which no daemon or Python is started.
const Growth = 48 << 20

// StaySmall is for the Go programs that stay on a host. By default each would let 4 MiB of garbage
// gather, and wake a second thread for every message, which is a quarter of its CPU time.
func StaySmall() {
	debug.SetGCPercent(40)
	runtime.GOMAXPROCS(1)
}

// Memory returns the scarcest of the machine's memory and that of this process's control groups.
func Memory() Room { return memoryBelow("/") }

// MayGrow returns why no daemon or Python may be started now, or nil.
func MayGrow() error {
	if r := Memory(); r.Spare() < Growth {
		return protocol.Coded(protocol.CodeLowMemory, fmt.Errorf("%s has less than %d MiB of memory free", r.Of, (r.Reserve+Growth)>>20))
	}
	if tasksBelow("/") < taskReserve {
		return protocol.Coded(protocol.CodeCallerLimits, fmt.Errorf("the cgroup allows fewer than %d more processes", taskReserve))
	}
	return nil
}

// tasksBelow returns how many more processes and threads this process's control groups allow.
func tasksBelow(root string) int64 {
	least := int64(math.MaxInt64)
	for controllers, mount := range map[string]string{"": "sys/fs/cgroup", "pids": "sys/fs/cgroup/pids"} {
		for dir := range groups(root, controllers, mount) {
			if limit, err := strconv.ParseInt(read(dir, "pids.max"), 10, 64); err == nil {
				least = min(least, limit-field(read(dir, "pids.current"), ""))
			}
		}
	}
	return least
}

// groups yields the directory of this process's control group, and of each above it. A container
// may have its own where the top one would be, so some may not exist.
func groups(root, controllers, mount string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(read(root, "proc/self/cgroup")) {
			_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
			group, more := strings.CutPrefix(line, controllers+":")
			for group = path.Clean("/" + group); more; group, more = path.Dir(group), group != "/" {
				if !yield(path.Join(root, mount, group)) {
					return
				}
			}
		}
	}
}

// memoryBelow reads the proc and sys directories in root.
func memoryBelow(root string) Room {
	least := Room{Free: math.MaxInt64}
	consider := func(of string, size, free int64) {
		if r := (Room{of, free, min(max(size/4, minMemoryReserve), maxMemoryReserve)}); r.Spare() < least.Spare() {
			least = r
		}
	}
	info := read(root, "proc/meminfo")
	total := field(info, "MemTotal:") << 10
	if total > 0 {
		consider("the machine", total, field(info, "MemAvailable:")<<10)
	}
	if read(root, "proc/sys/vm/overcommit_memory") == "2" { // a fork fails when the promises reach the limit
		limit := field(info, "CommitLimit:") << 10
		consider("the machine", limit, limit-field(info, "Committed_AS:")<<10)
	}
	for controllers, files := range groupFiles {
		for dir := range groups(root, controllers, files.mount) {
			if limit := files.limitOf(dir); limit < total || (total == 0 && limit < 1<<60) {
				consider("the cgroup", limit, limit-files.usageOf(dir))
			}
		}
	}
	return least
}

// A groupLayout names a memory control group's files.
type groupLayout struct {
	mount, usage        string
	limits, reclaimable []string
}

// groupFiles has versions 2 and 1, by how /proc/PID/cgroup lists their controllers.
var groupFiles = map[string]groupLayout{
	"": {
		"sys/fs/cgroup", "memory.current",
		[]string{"memory.max", "memory.high"}, []string{"active_file ", "inactive_file ", "slab_reclaimable "},
	},
	"memory": {
		"sys/fs/cgroup/memory", "memory.usage_in_bytes",
		[]string{"memory.limit_in_bytes"}, []string{"total_active_file ", "total_inactive_file "},
	},
}

func (g groupLayout) limitOf(dir string) int64 {
	lowest := int64(math.MaxInt64)
	for _, name := range g.limits {
		if limit, err := strconv.ParseInt(read(dir, name), 10, 64); err == nil {
			lowest = min(lowest, limit)
		}
	}
	return lowest
}

// usageOf leaves out the caches that the kernel drops before it kills anything.
func (g groupLayout) usageOf(dir string) int64 {
	usage, _ := strconv.ParseInt(read(dir, g.usage), 10, 64)
	stat := read(dir, "memory.stat")
	for _, name := range g.reclaimable {
		usage -= field(stat, name)
	}
	return max(usage, 0)
}

func read(dir, name string) string { return protocol.ReadKernelFile(path.Join(dir, name)) }

// field returns the number that follows name at the start of a line, or 0.
func field(text, name string) int64 {
	_, rest, _ := strings.Cut("\n"+text, "\n"+name)
	rest = strings.TrimLeft(rest, " ")
	number, _ := strconv.ParseInt(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))], 10, 64)
	return number
}
