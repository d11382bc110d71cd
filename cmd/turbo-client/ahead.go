//go:build linux && !portable

package main

import (
	"os"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/client"
	"turbod/protocol/dial"
	"turbod/protocol/inherit"
	"turbod/protocol/interpreter"
	"turbod/protocol/settings"
)

// warmAhead makes one call of the controller's warming queue: it has a daemon get a worker ready for
// the payload on stdin, and runs nothing. It returns 0 if other modules of that collection are worth warming too.
func warmAhead(call protocol.Call) int {
	text, err := readAll(stdin, 1<<18)
	if err != nil {
		return 1
	}
	payload, err := ansiballz.Parse(text)
	if err != nil || !interpreter.IsPlain(call.Python) { // a script may run only for a task
		return 1
	}
	asked, _ := settings.Parse(os.Environ())
	// Holding a resident worker, even briefly, could make a task log in with a second one.
	if os.Setenv("TURBO_MODE", "fork") != nil {
		return 1
	}
	set, place, err := locate(os.Environ(), payload.Collection())
	if err != nil {
		return 1
	}
	call.Build, call.Env, call.Umask, call.Ahead = protocol.Build(), os.Environ(), umask(), true
	call.Ignored, place.Session = ignoredForBase(), inherit.Session()
	ready, err := client.Negotiate(place, dial.Start{TTL: set.TTL, Eager: true}, call, text, func(*protocol.Conn) error { return nil })
	if err != nil || (ready.Offer.Adapter && asked.Mode != settings.Fork) { // one resident worker serves them all
		return 1
	}
	return 0
}
