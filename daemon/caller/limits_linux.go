package caller

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const resourceCount = 16 // RLIM_NLIMITS

// Limits are what a process may lower but not raise again. They are
// comparable, and select a base.
type Limits struct {
	Resources [resourceCount]unix.Rlimit
	Nice      int
	CPUs      unix.CPUSet
}

func limitsOf(pid int) (Limits, error) {
	var l Limits
	for resource := range l.Resources {
		if err := unix.Prlimit(pid, resource, nil, &l.Resources[resource]); err != nil {
			return l, fmt.Errorf("read resource limits: %w", err)
		}
	}
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, pid)
	if err != nil {
		return l, fmt.Errorf("read niceness: %w", err)
	}
	l.Nice = 20 - priority                  // the raw system call's scale
	_ = unix.SchedGetaffinity(pid, &l.CPUs) // stays empty on a machine too large for the set
	return l, nil
}

// Impose gives the limits to pid, a process with one thread.
func (l Limits) Impose(pid int) error {
	now, err := limitsOf(pid)
	if err != nil {
		return err
	}
	for resource, limit := range l.Resources {
		if limit == now.Resources[resource] {
			continue
		}
		if err := unix.Prlimit(pid, resource, &limit, nil); err != nil {
			return fmt.Errorf("the caller's resource limits are above the daemon's: %w", err)
		}
	}
	if l.Nice != now.Nice {
		if err := unix.Setpriority(unix.PRIO_PROCESS, pid, l.Nice); err != nil {
			return fmt.Errorf("the caller's niceness (%d) is below the daemon's (%d): %w", l.Nice, now.Nice, err)
		}
	}
	if l.CPUs != now.CPUs {
		if err := unix.SchedSetaffinity(pid, &l.CPUs); err != nil {
			return fmt.Errorf("the caller's CPUs are not the daemon's: %w", err)
		}
	}
	return nil
}
