package inherit

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

const ioprioOfProcess = 1

// A Process is what /proc shows of one. What it hides or this kernel lacks is empty.
type Process struct {
	dir    string
	status string
}

// Look reads process pid, or this one if pid is 0.
func Look(pid int) *Process {
	p := unread(pid)
	p.status = p.File("status")
	return p
}

func unread(pid int) *Process {
	if pid == 0 {
		return &Process{dir: "/proc/self/"}
	}
	return &Process{dir: "/proc/" + strconv.Itoa(pid) + "/"}
}

// Visible reports whether /proc shows the process at all.
func (p *Process) Visible() bool { return p.status != "" }

// Field returns a line of the process's status.
func (p *Process) Field(name string) string {
	_, rest, _ := strings.Cut(p.status, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// File returns one of the process's files.
func (p *Process) File(name string) string { return protocol.ReadKernelFile(p.dir + name) }

// Privileges has a value for each such trait, by its name.
type Privileges map[string]string

// Privileges returns what no worker can change about itself, and no module may be given.
func (p *Process) Privileges() Privileges {
	found := Privileges{}
	for _, trait := range Table {
		if trait.Way == Privilege {
			found[trait.Name] = trait.read(p)
		}
	}
	return found
}

// Differences names the traits in which two processes differ.
func (a Privileges) Differences(b Privileges) (names []string) {
	for _, trait := range Table {
		if a[trait.Name] != b[trait.Name] {
			names = append(names, trait.Name)
		}
	}
	return names
}

// LoginOf is the same for the processes of one login or batch job.
func LoginOf(pid int) string {
	p := unread(pid)
	return p.File("sessionid") + " " + p.File("cgroup")
}

// Session names the daemons that may serve this process. It stands for this build and for every
// trait that selects a daemon.
func Session() string {
	self, sum := Look(0), sha256.New()
	sum.Write([]byte(protocol.Build()))
	for _, trait := range Table {
		if trait.read != nil {
			sum.Write([]byte("\x00" + trait.read(self)))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

func status(fields ...string) func(*Process) string {
	return func(p *Process) (values string) {
		for _, name := range fields {
			values += p.Field(name) + " "
		}
		return values
	}
}

func file(name string) func(*Process) string { return func(p *Process) string { return p.File(name) } }

func link(name string) func(*Process) string {
	return func(p *Process) string {
		var target [128]byte
		n, _ := unix.Readlink(p.dir+name, target[:])
		return string(target[:max(n, 0)])
	}
}

func rootDirectory(p *Process) string {
	var info unix.Stat_t
	_ = unix.Stat(p.dir+"root", &info)
	return fmt.Sprint(info.Dev, info.Ino)
}

// From systemd 254, some of a user's processes can inherit CAP_WAKE_ALARM and some cannot. That must
// not keep them from the daemon that systemd starts.
func capabilities(p *Process) string {
	inheritable, _ := strconv.ParseUint(p.Field("CapInh"), 16, 64)
	return fmt.Sprint(inheritable&^(1<<unix.CAP_WAKE_ALARM), status("CapPrm", "CapEff", "CapBnd", "CapAmb")(p))
}

// sandbox stands for seccomp and Landlock rules, which cannot be read. Processes have the same
// rules if they descend from the one that set them. Those of process 1 are everyone's.
func sandbox(p *Process) (setter string) {
	rules := status("NoNewPrivs", "Seccomp", "Seccomp_filters")
	own := rules(p)
	if strings.Trim(own, "0 ") == "" || own == rules(Look(1)) {
		return ""
	}
	for rules(p) == own {
		stat := p.File("stat")
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 19 {
			setter = p.Field("Pid") + " " + fields[19] // its start time
		}
		parent, _ := strconv.Atoi(p.Field("PPid"))
		if parent == 0 {
			break
		}
		p = Look(parent)
	}
	return setter
}

// The rest ask the kernel about this process.

// unlessSandboxed is for a system call at which a service's own filter may kill its caller.
func unlessSandboxed(read func() string) func(*Process) string {
	return func(p *Process) string {
		if p.Field("Seccomp") == "2" && sandbox(p) != "" {
			return ""
		}
		return read()
	}
}

func systemCall(number, argument uintptr) func(*Process) string {
	return func(*Process) string {
		value, _, _ := unix.RawSyscall6(number, argument, 0, 0, 0, 0, 0)
		return strconv.Itoa(int(value))
	}
}

func scheduling(p *Process) string {
	var priority int32
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_GETPARAM, 0, uintptr(unsafe.Pointer(&priority)), 0)
	return fmt.Sprint(systemCall(unix.SYS_SCHED_GETSCHEDULER, 0)(p), " ", priority)
}

func memoryPolicy() string {
	var mode int32
	var nodes [16]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&mode)), uintptr(unsafe.Pointer(&nodes)), 64*uintptr(len(nodes)), 0, 0, 0)
	return fmt.Sprint(mode, nodes)
}

// sessionKeyring asks on a thread that then ends: the question gives a keyring to a thread with none.
func sessionKeyring() string {
	answer := make(chan string)
	go func() {
		runtime.LockOSThread()
		answer <- fmt.Sprint(unix.KeyctlGetKeyringID(unix.KEY_SPEC_SESSION_KEYRING, false))
	}()
	return <-answer
}
