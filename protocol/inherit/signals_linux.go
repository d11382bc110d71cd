package inherit

import (
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Signals are those that a process ignores and blocks. Bit 0 is signal 1.
type Signals struct{ Ignored, Blocked uint64 }

// FirstSignals are what this process inherited.
var FirstSignals = firstSignals()

// Go's runtime replaces most handlers and unblocks signals before any Go code runs. So the programs
// are linked with "-E turbod_entry", and that assembly fills these in first.
var (
	firstActions [lastSignal]Action
	firstMask    unix.Sigset_t
	noted        bool
)

const (
	lastSignal = 64
	ignore     = 1 // SIG_IGN
	ofLibc     = 3 << 31
)

//nolint:unused // the assembly uses them
const (
	sysSigaction   = unix.SYS_RT_SIGACTION
	sysSigprocmask = unix.SYS_RT_SIGPROCMASK
	actionSize     = unsafe.Sizeof(Action{})
)

// An Action is the kernel's struct sigaction. The zero value is a signal's default.
type Action [4]uint64

// SetAction is sigaction(2), of which Go's runtime knows nothing. Either action may be nil.
func SetAction(sig syscall.Signal, action, previous *Action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(previous)), lastSignal/8, 0, 0)
}

func firstSignals() Signals {
	if !noted { // after a bare "go install", there is only what the runtime has left
		for i := range firstActions {
			SetAction(syscall.Signal(i+1), nil, &firstActions[i])
		}
		_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &firstMask)
	}
	s := Signals{Blocked: firstMask.Val[0]}
	for i, action := range firstActions {
		if action[0] == ignore {
			s.Ignored |= 1 << i &^ ofLibc
		}
	}
	return s
}

// Ignores reports whether sig is among the ignored.
func (s Signals) Ignores(sig syscall.Signal) bool { return s.Ignored&(1<<(sig-1)) != 0 }

// Ignore has this process ignore them, except the two by which Go waits for children and schedules.
func (s Signals) Ignore() {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if s.Ignores(sig) && sig != unix.SIGCHLD && sig != unix.SIGURG {
			signal.Ignore(sig)
		}
	}
}

// Exec becomes a program that starts with these signals. It returns only on failure.
func (s Signals) Exec(program string, argv, env []string) error {
	runtime.LockOSThread()
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if s.Ignores(sig) {
			SetAction(sig, &Action{ignore}, nil)
		}
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{s.Blocked}}, nil)
	return syscall.Exec(program, argv, env)
}
