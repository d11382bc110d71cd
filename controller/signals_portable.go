//go:build portable || !linux

package controller

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

var systemSignals []os.Signal

// firstIgnored are those that this process was started to ignore, as by nohup. Go's runtime
// forgets that of all but these two.
var firstIgnored = slices.DeleteFunc([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT}, func(sig syscall.Signal) bool {
	return !signal.Ignored(sig)
})

func ignoreFirstSignals() { ignore(firstIgnored) }

func ignore(signals []syscall.Signal) {
	for _, sig := range signals {
		signal.Ignore(sig)
	}
}

// withFirstSignals returns a command that starts program with those ignored. A child of ours has
// the default for any signal that we catch, so "turbod exec" comes first.
func withFirstSignals(program string, argv []string) (string, []string) {
	self, err := os.Executable()
	if err != nil || len(firstIgnored) == 0 {
		return program, argv
	}
	signals, _ := json.Marshal(firstIgnored) // numbers cannot fail
	return self, append([]string{"turbod", "exec", string(signals), program}, argv...)
}

// Exec is "turbod exec". It returns only on failure.
func Exec(signals, program string, argv []string) error {
	var ignored []syscall.Signal
	if err := json.Unmarshal([]byte(signals), &ignored); err != nil {
		return err
	}
	ignore(ignored)
	return startError(argv[0], syscall.Exec(program, argv, os.Environ()))
}

// dieOf becomes a shell, because only an exec takes the handlers of Go's runtime away. The core
// worth having is the command's.
func dieOf(sig syscall.Signal) {
	signal.Notify(make(chan os.Signal, 1), sig) // or one that is ignored would stay so
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", sig, 128+sig)}, nil)
}
