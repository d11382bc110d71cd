package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
)

// A briefing is what the turbod.core connection plugin tells a client that it
// starts. It is empty for any other caller.
type briefing struct {
	python string // Ansible's choice, which beats TURBO_PYTHON
	tally  string // the file in which "turbod run" counts calls
	owner  string // the uid that TURBO_RUNTIME_DIR was set for
}

// takeBriefing also returns env without the briefing, which no module should see.
func takeBriefing(env []string) (briefing, []string) {
	b := briefing{
		python: settings.Lookup(env, "TURBO_RUN_PYTHON"),
		tally:  settings.Lookup(env, "TURBO_RUN_TALLY"),
		owner:  settings.Lookup(env, "TURBO_RUN_OWNER"),
	}
	return b, slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "TURBO_RUN_") })
}

// apply returns the environment from which the client reads its settings. The first entry of a name counts.
func (b briefing) apply(env []string) []string {
	var first []string
	if b.python != "" {
		first = append(first, "TURBO_PYTHON="+b.python)
	}
	if b.owner != "" && b.owner != strconv.Itoa(os.Geteuid()) {
		first = append(first, "TURBO_RUNTIME_DIR=") // a become user has a directory of their own
	}
	return append(first, env...)
}

// count records a call as warm, or as cold for a reason. It is best effort.
func (b briefing) count(whyCold error) {
	if b.tally == "" {
		return
	}
	line := "warm\n"
	if whyCold != nil {
		line = "cold " + eventlog.Printable(whyCold.Error()) + "\n"
	}
	if fd, err := unix.Open(b.tally, unix.O_WRONLY|unix.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Write(fd, []byte(line))
		_ = unix.Close(fd)
	}
}
