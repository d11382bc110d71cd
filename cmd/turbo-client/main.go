// Command turbo-client stands where Python would. It runs an Ansible module
// payload in its collection's daemon, and hands anything else to the real Python.
package main

import (
	"errors"
	"fmt"
	"os"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/eventlog"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

func main() { os.Exit(run()) }

func run() int {
	restoreFileLimit()
	brief, env := takeBriefing(os.Environ())
	script, err := readScript(os.Args[1:])
	if err != nil {
		return failTask(err)
	}
	python, err := findPython(brief.apply(env))
	payload, unknown := ansiballz.Parse(script.text)
	if errors.Is(unknown, ansiballz.ErrNotWrapper) {
		if err == nil {
			err = execPython(python, script, env)
		}
		complain(err)
		return 127
	}
	if err != nil {
		return failTask(err)
	}
	set, err := settings.Parse(brief.apply(env))
	if err != nil {
		return failTask(err)
	}
	dir, err := rundir.Locate(set.RuntimeDir)
	if err != nil {
		return failTask(fmt.Errorf("TURBO_RUNTIME_DIR: %w", err))
	}
	place := rundir.Place{Dir: dir, Collection: payload.Collection()}

	var whyCold error
	switch {
	case set.Mode == settings.Off:
		whyCold = errors.New("TURBO_MODE is off")
	case !haveDescriptors():
		whyCold = errNoDescriptors
	case unknown != nil:
		whyCold = unknown
	default:
		call := protocol.Call{Build: protocol.Build(), Python: python, Env: env}
		var conn *protocol.Conn
		if conn, whyCold = negotiate(place, set, call, script.text); whyCold == nil {
			brief.count(nil)
			return finish(await(conn))
		}
		if errors.Is(whyCold, errCancelled) {
			return failTask(whyCold)
		}
	}
	if set.Mode != settings.Off && !errors.Is(whyCold, errNoDescriptors) {
		logCold(place, payload.Module(), whyCold)
	}
	brief.count(whyCold)
	if set.Strict {
		return failTask(fmt.Errorf("TURBO_STRICT is set and this call would run cold: %w", whyCold))
	}
	return failTask(execPython(python, script, env))
}

// logCold is best effort, and writes only in a directory that is safe to use.
func logCold(place rundir.Place, module string, why error) {
	if rundir.CheckCollection(place.Collection) == nil && rundir.Ensure(place.Dir) == nil {
		eventlog.Append(place.Log(), eventlog.New(protocol.EventCold, module, why.Error()))
	}
}

// finish ends this process as the module's ended.
func finish(exit protocol.Exit) int {
	switch {
	case exit.Error != "":
		return failTask(errors.New(exit.Error))
	case exit.Signal != 0:
		dieOf(exit.Signal)
		return 128 + exit.Signal
	}
	return exit.Code
}
