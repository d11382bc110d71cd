package pool

import (
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	answerTimeout = 10 * time.Second // for a fork, or a worker's preparation
	retireTimeout = 2 * time.Second  // for a logout, while the daemon lives on
)

// defaultMaxMemory is TURBO_MAX_MEMORY when it is not set: 1 GiB, or a quarter
// of the memory that the machine or the daemon's control group has.
func defaultMaxMemory() uint64 {
	available := uint64(4 << 30)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		available = min(available, uint64(info.Totalram)*uint64(info.Unit)) //nolint:unconvert // 32 bits on some machines
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return min(available, groupLimit("/sys/fs/cgroup", string(groups))) / 4
}

// groupLimit returns the lowest memory limit of a process's control groups and
// those above them. groups is the text of its /proc/PID/cgroup.
func groupLimit(root, groups string) uint64 {
	lowest := ^uint64(0)
	for line := range strings.Lines(groups) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, file := root, "memory.max"
		if controllers == "memory" {
			mount, file = root+"/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			text, _ := os.ReadFile(path.Join(mount, group, file))
			if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				lowest = min(lowest, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return lowest
}
