// Package inherit lists all that a process inherits, and how a warm module comes to have it.
//
// A cold module is its caller's child. A warm one descends from a daemon, so each trait is carried
// to its worker, or selects the daemon, or is harmless for a stated reason. The list follows fork(2),
// execve(2), credentials(7), keyrings(7), prctl(2) and proc(5). test/inherit shows that it is complete.
package inherit

import "golang.org/x/sys/unix"

// A Way is how a warm module gets a trait.
type Way int

const (
	// Carried traits travel with each call. A call whose value a worker cannot take runs cold.
	Carried Way = iota
	// Privilege traits select the daemon. One that an operator started declines a caller that differs.
	Privilege
	// Selecting traits select the daemon. One that an operator started keeps its own.
	Selecting
	// Harmless traits are the worker's own.
	Harmless
)

// A Trait is one row of the table.
type Trait struct {
	Name string
	Way  Way
	How  string // who carries it, or why it is harmless
	read func(*Process) string
}

// Table is all of them. A daemon has the traits that select it because its first caller starts it.
var Table = []Trait{
	{"environment", Carried, "the call states it", nil},
	{"working directory", Carried, "the daemon opens the caller's", nil},
	{"umask", Carried, "the call states it", nil},
	{"standard streams", Carried, "the commit passes descriptors 0, 1 and 2", nil},
	{"controlling terminal", Carried, "the client relays a terminal of the module's own, with the same modes and size", nil},
	{"resource limits", Carried, "the daemon gives them to a base", nil},
	{"niceness", Carried, "the daemon gives it to a base", nil},
	{"CPU affinity", Carried, "the daemon gives it to a base", nil},
	{"OOM score", Carried, "the daemon reads it", nil},
	{"ignored signals", Carried, "the call states them, and a base starts with them", nil},
	{"blocked signals", Carried, "the call states them", nil},

	{"uid", Privilege, "", status("Uid")},
	{"gid", Privilege, "", status("Gid")},
	{"groups", Privilege, "", status("Groups")},
	{"capabilities", Privilege, "", capabilities},
	{"no_new_privs", Privilege, "", status("NoNewPrivs")},
	{"seccomp", Privilege, "", status("Seccomp", "Seccomp_filters")},
	{"security label", Privilege, "", file("attr/current")},
	{"user namespace", Privilege, "", link("ns/user")},
	{"mount namespace", Privilege, "", link("ns/mnt")},
	{"network namespace", Privilege, "", link("ns/net")},
	{"PID namespace", Privilege, "", link("ns/pid")},
	{"UTS namespace", Privilege, "", link("ns/uts")},
	{"IPC namespace", Privilege, "", link("ns/ipc")},
	{"cgroup namespace", Privilege, "", link("ns/cgroup")},
	{"time namespace", Privilege, "", link("ns/time")},
	{"root directory", Privilege, "", rootDirectory},

	{"login uid", Selecting, "", file("loginuid")},
	{"audit session", Selecting, "", file("sessionid")},
	{"cgroup", Selecting, "", file("cgroup")},
	{"tracer", Selecting, "", status("TracerPid")},
	{"sandbox rules", Selecting, "", sandbox},
	{"session keyring", Selecting, "", unlessSandboxed(sessionKeyring)},
	{"I/O priority", Selecting, "", systemCall(unix.SYS_IOPRIO_GET, ioprioOfProcess)},
	{"scheduling policy", Selecting, "", scheduling},
	{"personality", Selecting, "", file("personality")},
	{"timer slack", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK)},
	{"securebits", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_GET_SECUREBITS)},
	{"inheritable wake alarm", Selecting, "", status("CapInh")},
	{"memory placement", Selecting, "", unlessSandboxed(memoryPolicy)},
	{"huge pages", Selecting, "", status("THP_enabled")},
	{"page merging", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_GET_MEMORY_MERGE)},
	{"write-execute ban", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_GET_MDWE)},
	{"memory error policy", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_MCE_KILL_GET)},
	{"I/O flusher", Selecting, "", systemCall(unix.SYS_PRCTL, unix.PR_GET_IO_FLUSHER)},
	{"speculation controls", Selecting, "", status("Speculation_Store_Bypass", "SpeculationIndirectBranch")},
	{"core dump filter", Selecting, "", file("coredump_filter")},

	{"process ids", Harmless, "they differ between two cold runs too. The client passes on the signals that its group gets", nil},
	{"foreground", Harmless, "a module always has that of its own terminal. The client asks for the real one at a prompt", nil},
	{"autogroup", Harmless, "it follows the session, and only shares out CPU time", nil},
	{"command line", Harmless, "only ps shows it. Python gives a module its own sys.argv", nil},
	{"first environment", Harmless, "/proc/self/environ omits what Python's start does not read. os.environ and children have it all", nil},
	{"other descriptors", Harmless, "no module is told of one, Python closes them for each command, and the client holds them meanwhile", nil},
	{"memory", Harmless, "mappings, locks and shared segments do not outlive an exec", nil},
	{"counters", Harmless, "times, faults and I/O counts start from zero in any new process", nil},
	{"timers", Harmless, "alarms, pending signals, record locks and the parent-death signal do not outlive a fork", nil},
	{"signal handlers", Harmless, "an exec resets them, and the two signals that libc keeps for itself cannot be used", nil},
	{"thread and process keyrings", Harmless, "an exec clears them", nil},
}
