//go:build linux && !portable

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/inherit"
)

// takeOwnOptions serves the options that turbod's other parts use, and that no Python has. If it is
// not done, os.Args are then Python's.
func takeOwnOptions() (status int, done bool) {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "--turbod-standby":
		return 1, !awaitHandover(3)
	case len(args) > 2 && args[0] == "--turbod-shortcut": // Python's command follows, for sudo's log
		return 1, !takeShortcut(os.Args[:3])
	case len(args) >= 2 && args[0] == "--turbod-started":
		hook, _ = strconv.Atoi(args[1])
		unix.CloseOnExec(hook)
		os.Args = append(os.Args[:1], args[2:]...)
	case len(args) == 1 && args[0] == "--turbod-session":
		_, _ = fmt.Fprintln(stdout, inherit.Session())
		return 0, true
	case len(args) == 5 && args[0] == "--turbod-warm":
		return warmAhead(protocol.Call{Python: args[1], Cwd: args[2], Run: args[3], Compiled: args[4]}), true
	case len(args) == 5 && args[0] == "--turbod-log-cold":
		if _, place, err := locate(os.Environ(), args[1]); err == nil {
			logCold(place, args[2], protocol.Coded(args[3], errors.New(args[4])))
		}
		return 0, true
	}
	return 0, false
}

// hook is a pipe to the hook that started us, or 0.
var hook int

// takeCharge comes before anything runs or is answered. If we end without it, however that comes
// about, the hook has the task run cold.
func takeCharge() {
	if hook != 0 {
		_, _ = stream(hook).Write([]byte{'.'}) // a hook that has gone runs nothing more
		hook = 0
	}
}
