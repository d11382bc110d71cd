// Command turbo-client stands where Python would. It runs an Ansible module
// payload in its collection's daemon, and hands anything else to the real Python.
package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/client"
	"turbod/protocol/eventlog"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

func main() { os.Exit(run()) }

func run() int {
	restoreFileLimit()
	if len(os.Args) == 2 && os.Args[1] == "--turbod-standby" && !awaitHandover() {
		return 1
	}
	if status, served := serveHook(os.Args[1:]); served {
		return status
	}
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
	set, place, err := locate(brief.apply(env), payload.Collection())
	if err != nil {
		return failTask(err)
	}

	var whyCold error
	switch {
	case set.Mode == settings.Off:
		whyCold = settings.ErrOff
	case !haveDescriptors():
		whyCold = errNoDescriptors
	case unknown != nil:
		whyCold = protocol.Coded(protocol.CodeUnknownWrapper, unknown)
	default:
		call := protocol.Call{Build: protocol.Build(), Python: python, Env: env, Run: brief.run, Umask: new(umask()), Terminal: onOneTerminal()}
		var running *client.Committed
		if running, whyCold = client.Negotiate(place, set, call, script.text, catchSignals().commit); whyCold == nil {
			brief.count(nil)
			detachIfAbandoned(running.Conn)
			return finish(running.Await(stdout, stderr))
		}
		if errors.Is(whyCold, client.ErrCancelled) {
			return failTask(whyCold)
		}
	}
	if !errors.Is(whyCold, errNoDescriptors) {
		logCold(place, payload.Module(), whyCold)
		brief.count(whyCold)
	}
	if set.Strict {
		return failTask(fmt.Errorf("TURBO_STRICT is set and this call would run cold: %w", whyCold))
	}
	return failTask(execPython(python, script, env))
}

// locate reads the settings, and finds the collection's files by them.
func locate(env []string, collection string) (settings.Settings, rundir.Place, error) {
	place := rundir.Place{Collection: collection}
	set, err := settings.Parse(env)
	if err != nil {
		return set, place, err
	}
	if place.Dir, err = rundir.Locate(set.RuntimeDir); err != nil {
		err = protocol.Coded(protocol.CodeBadSetting, fmt.Errorf("TURBO_RUNTIME_DIR: %w", err))
	}
	return set, place, err
}

// logCold is best effort, and writes only in a directory that is safe to use.
func logCold(place rundir.Place, module string, why error) {
	code := protocol.CodeOf(why)
	if code != protocol.CodeModeOff && rundir.CheckCollection(place.Collection) == nil && rundir.Ensure(place.Dir) == nil {
		eventlog.Append(place.Log(), eventlog.Stamp(protocol.Event{Kind: protocol.EventCold, Module: module, Reason: why.Error(), Code: code}))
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

// umask can only be read by setting it. No other thread makes a file meanwhile.
func umask() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}
