package main

import (
	"encoding/json"
	"errors"
	"os"

	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/rundir"
)

// serveHook does the things for which turbod run and its hook, which
// makes its calls itself, need a client. No Python has these options.
func serveHook(args []string) (status int, served bool) {
	switch {
	case len(args) == 2 && args[0] == "--turbod-start":
		return startDaemon(args[1]), true
	case len(args) == 5 && args[0] == "--turbod-offer":
		return warmAhead(protocol.Call{Python: args[1], Cwd: args[2], Run: args[3], Compiled: args[4]}), true
	case len(args) == 5 && args[0] == "--turbod-log-cold":
		if _, place, err := locate(os.Environ(), args[1]); err == nil {
			logCold(place, args[2], protocol.Coded(args[3], errors.New(args[4])))
		}
		return 0, true
	}
	return 0, false
}

// startDaemon prints one Decline, with no reason if the collection has a daemon
// now. However small the TTL, a daemon that it started stays until stdin ends.
func startDaemon(collection string) int {
	var socket *dial.Connection
	set, place, err := locate(os.Environ(), collection)
	switch {
	case err != nil:
	case !haveDescriptors():
		err = errNoDescriptors
	default:
		if err = rundir.CheckCollection(collection); err == nil {
			socket, err = dial.Dial(place, set.TTLOr(dial.NoTTL))
		}
	}
	var answer protocol.Decline
	if err != nil {
		answer = protocol.Decline{Reason: err.Error(), Code: protocol.CodeOf(err), Retry: errors.Is(err, dial.ErrRetry)}
	}
	if json.NewEncoder(stdout).Encode(answer) != nil || err != nil {
		return 1
	}
	_, _ = readAll(stdin, 1)
	_ = socket.Close()
	return 0
}
