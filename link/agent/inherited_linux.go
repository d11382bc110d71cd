package agent

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/inherit"
)

// The agent was started by a login script, and each command runs that script again. So a command
// must start from the state of sshd's own process, in case the script has changed meanwhile.

const resourceLimits = unix.RLIMIT_RTTIME + 1

// shedLoginScript undoes what the login script has done to this process, and reports whether that was all.
func shedLoginScript() (whole bool, err error) {
	dial.HideDescriptors()
	if holdsLock() {
		return false, errors.New("the login script holds a lock, for which each command would wait")
	}
	shell := os.Getppid()
	stat := statOf(shell)
	if len(stat) == 0 || stat[statSession] != strconv.Itoa(shell) || stat[statParent] == "0" { // the script has started another shell
		return false, nil
	}
	sshd, _ := strconv.Atoi(stat[statParent])
	status := inherit.Look(sshd)
	umask, limits, signals := restoreUmask(status), restoreLimits(sshd), restoreSignals(status)
	return umask && limits && signals && hasLoginGroups(status) && fixedTraits(sshd) == fixedTraits(os.Getpid()), nil
}

func holdsLock() bool {
	descriptors, _ := filepath.Glob("/proc/self/fdinfo/*")
	for _, path := range descriptors {
		if info, _ := os.ReadFile(path); strings.Contains(string(info), "\nlock:") {
			return true
		}
	}
	return false
}

func restoreUmask(sshd *inherit.Process) bool {
	umask, err := strconv.ParseInt(sshd.Field("Umask"), 8, 32)
	if err == nil {
		syscall.Umask(int(umask))
	}
	return err == nil
}

func restoreLimits(sshd int) (whole bool) {
	whole = true
	for resource := range resourceLimits {
		var limit unix.Rlimit
		if unix.Prlimit(sshd, resource, nil, &limit) != nil || syscall.Setrlimit(resource, (*syscall.Rlimit)(&limit)) != nil {
			whole = false
		}
	}
	return whole
}

// restoreSignals catches those that the script ignored, since a child starts with the default for these.
func restoreSignals(sshd *inherit.Process) bool {
	theirs, err := strconv.ParseUint(sshd.Field("SigIgn"), 16, 64)
	onlyOurs := func() uint64 {
		ours, _ := strconv.ParseUint(inherit.Look(0).Field("SigIgn"), 16, 64)
		return ours &^ theirs
	}
	if err != nil {
		return false
	}
	for number, ignored := 1, onlyOurs(); ignored != 0; number, ignored = number+1, ignored>>1 {
		if ignored&1 != 0 {
			signal.Notify(make(chan os.Signal, 1), syscall.Signal(number))
		}
	}
	return onlyOurs() == 0
}

// For root, sshd sets the groups in each session's process, and not in its own.
func hasLoginGroups(sshd *inherit.Process) bool {
	own, want := strings.Fields(inherit.Look(0).Field("Groups")), strings.Fields(sshd.Field("Groups"))
	if root, err := user.Current(); err == nil && root.Uid == "0" && len(want) == 0 {
		want, _ = root.GroupIds()
	}
	slices.Sort(own)
	slices.Sort(want)
	return slices.Equal(own, want)
}

// fixedTraits describes what a script can do to its shell, and an ordinary user cannot always undo.
func fixedTraits(pid int) string {
	status, stat := inherit.Look(pid), statOf(pid)
	if len(stat) == 0 {
		return ""
	}
	const ioprioWhoProcess = 1
	ioPriority, _, _ := unix.Syscall(unix.SYS_IOPRIO_GET, ioprioWhoProcess, uintptr(pid), 0)
	return fmt.Sprintln(
		stat[statNice], stat[statPriority], stat[statPolicy], ioPriority,
		status.Field("Gid"), status.Field("NoNewPrivs"), status.Field("Cpus_allowed"), status.Field("Mems_allowed"),
		status.File("cgroup"), status.File("oom_score_adj"),
	)
}

// Indexes into statOf's fields, which start with the third of proc_pid_stat(5).
const (
	statParent   = 4 - 3
	statSession  = 6 - 3
	statNice     = 19 - 3
	statPriority = 40 - 3
	statPolicy   = 41 - 3
)

func statOf(pid int) []string {
	stat := protocol.ReadKernelFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > statPolicy {
		return fields
	}
	return nil
}
