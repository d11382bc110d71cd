package reaper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// exitInterval paces the wait for a stranger's exit on kernels without pidfds.
const exitInterval = 10 * time.Millisecond

// A ProcessID names one process for good: a pid is reused, but not with the
// same start time.
type ProcessID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start_ticks"`
}

// A Process is what /proc said of a process at one moment.
type Process struct {
	ProcessID
	Parent  int
	Stopped bool // by a signal
	Ended   bool // only its exit status is left

	status    unix.WaitStatus
	hasStatus bool
}

// Processes returns every live process that /proc shows.
func Processes() []Process {
	return slices.DeleteFunc(ProcessTable(), func(p Process) bool { return p.Ended })
}

// Look reports false if the process has ended, whoever has its pid now.
func (id ProcessID) Look() (Process, bool) {
	p, err := Look(id.PID)
	return p, err == nil && p.ProcessID == id && !p.Ended
}

// Path returns the path of one of the process's files in /proc.
func (id ProcessID) Path(name string) string { return "/proc/" + strconv.Itoa(id.PID) + "/" + name }

// Args returns the process's command line, or nothing if it has gone.
func (id ProcessID) Args() []string {
	text, _ := os.ReadFile(id.Path("cmdline"))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// UID returns the process's effective uid, or -1 if it has gone.
func (id ProcessID) UID() int {
	var stat unix.Stat_t
	if unix.Stat(id.Path(""), &stat) != nil {
		return -1
	}
	return int(stat.Uid)
}

// Descendants returns the process's children, their children and so on.
func (id ProcessID) Descendants() []Process {
	children := map[int][]Process{}
	for _, p := range Processes() {
		children[p.Parent] = append(children[p.Parent], p)
	}
	found := children[id.PID]
	delete(children, id.PID) // each list is used once, so pids reused during the scan make no loop
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

// Kill sends SIGKILL to the process, and never to another that has its pid.
// One that has ended already is no error.
func (id ProcessID) Kill() error {
	// FindProcess takes a pidfd where the kernel has them. The check comes second: what passes it is what was opened.
	process, _ := os.FindProcess(id.PID)
	defer func() { _ = process.Release() }()
	if _, alive := id.Look(); !alive {
		return nil
	}
	if err := process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill pid %d: %w", id.PID, err)
	}
	return nil
}

// KillAndWait is Kill, and returns once the process has ended.
func (id ProcessID) KillAndWait(timeout time.Duration) error {
	if err := id.Kill(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if id.Wait(ctx) != nil {
		return fmt.Errorf("pid %d is still there %s after SIGKILL; it is frozen, or stuck in the kernel", id.PID, timeout)
	}
	return nil
}

// Wait returns nil once the process, which need not be our child, has ended.
func (id ProcessID) Wait(ctx context.Context) error {
	ended := func(uintptr) bool {
		_, alive := id.Look()
		return !alive
	}
	if fd, err := pidfdOpen(id.PID, 0); err == nil {
		_ = unix.SetNonblock(fd, true) // so that deadlines work
		pidfd := os.NewFile(uintptr(fd), "pidfd")
		defer func() { _ = pidfd.Close() }()
		defer context.AfterFunc(ctx, func() { _ = pidfd.SetReadDeadline(time.Now()) })()
		raw, _ := pidfd.SyscallConn() // fails only for a nil file
		_ = raw.Read(ended)           // if the descriptor cannot be polled, the loop below waits
	}
	for !ended(0) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(exitInterval):
		}
	}
	return nil
}
