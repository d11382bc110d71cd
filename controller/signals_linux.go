//go:build !portable

package controller

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/inherit"
)

var systemSignals = []os.Signal{unix.SIGPWR}

func ignoreFirstSignals() { inherit.FirstSignals.Ignore() }

// withFirstSignals returns a command that starts program with the signals ignored and blocked that
// this process was started with. Go cannot give a child those, so "turbod exec" comes first.
func withFirstSignals(program string, argv []string) (string, []string) {
	s := inherit.FirstSignals
	if s == (inherit.Signals{}) {
		return program, argv
	}
	return "/proc/self/exe", append([]string{"turbod", "exec", fmt.Sprint(s.Ignored, s.Blocked), program}, argv...)
}

// Exec is "turbod exec". It returns only on failure.
func Exec(signals, program string, argv []string) error {
	var s inherit.Signals
	if _, err := fmt.Sscan(signals, &s.Ignored, &s.Blocked); err != nil {
		return err
	}
	return startError(argv[0], s.Exec(program, argv, os.Environ()))
}

func dieOf(sig syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core worth having is the command's
	inherit.SetAction(sig, &inherit.Action{}, nil)
	_ = unix.Kill(os.Getpid(), sig)
	time.Sleep(time.Second) // another thread may take the signal
}
