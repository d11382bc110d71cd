package main

import (
	"os"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/client"
)

// warmAhead has a daemon get a worker ready for the payload on stdin, and runs nothing.
func warmAhead(python, cwd, run string) int {
	text, err := readAll(stdin, 1<<18)
	if err != nil {
		return 1
	}
	payload, err := ansiballz.Parse(text)
	if err != nil {
		return 1
	}
	// Holding a resident worker, even briefly, could make a task log in with a second one.
	if os.Setenv("TURBO_MODE", "fork") != nil {
		return 1
	}
	set, place, err := locate(os.Environ(), payload.Collection())
	if err != nil {
		return 1
	}
	call := protocol.Call{Build: protocol.Build(), Python: python, Env: os.Environ(), Cwd: cwd, Run: run, Umask: new(umask()), Ahead: true}
	if _, err := client.Negotiate(place, set, call, text, func(*protocol.Conn) error { return nil }); err != nil {
		return 1
	}
	return 0
}
