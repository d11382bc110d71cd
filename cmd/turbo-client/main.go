//go:build linux && !portable

// Command turbo-client stands where Python would. It runs an Ansible module
// payload in its collection's daemon, and hands anything else to the real Python.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/client"
	"turbod/protocol/dial"
	"turbod/protocol/eventlog"
	"turbod/protocol/inherit"
	"turbod/protocol/interpreter"
	"turbod/protocol/notes"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// The first thread is the one that /proc describes, and whose signal mask a cold module gets.
func init() { runtime.LockOSThread() }

func main() { os.Exit(run()) }

func run() int {
	inherit.FirstSignals.Ignore()
	restoreFileLimit()
	if status, done := takeOwnOptions(); done {
		return status
	}
	brief, env := takeBriefing(os.Environ())
	signals := brief.signals()
	script, err := readScript(os.Args[1:])
	if err != nil {
		return failTask(err)
	}
	python, err := findPython(brief.apply(env))
	payload, unknown := ansiballz.Parse(script.text)
	isStub := ansiballz.IsStub(script.text)
	if errors.Is(unknown, ansiballz.ErrNotWrapper) || (isStub && brief.python == "") { // a stub brings its briefing back
		if err == nil {
			err = execPython(python, script, env, signals)
		}
		if isStub {
			return failTask(err)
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
	case !brief.real && !interpreter.IsPlain(python):
		if whyCold = script.putInStub(brief.run, set.Strict); whyCold == nil {
			return failTask(execPython(python, script, env, signals))
		}
	default:
		call := protocol.Call{
			Build: protocol.Build(), Python: python, Env: env, Run: brief.run, Umask: umask(),
			Ignored: ignoredForBase(), Blocked: signals.Blocked, Compiled: brief.compiled, Era: brief.era,
			InContainer: brief.link != "",
		}
		how := dial.Start{TTL: set.TTL, Eager: set.Strict, Guest: brief.become && os.Geteuid() != 0, Link: brief.link}
		how.Eager = how.Eager || brief.link.TidiesItself() // no record of a first call could stay
		var exit protocol.Exit
		vouch := vouchForSudo(brief)
		if exit, whyCold = runWarm(place, how, call, script.text, brief); whyCold == nil {
			vouch()
			return finish(exit)
		}
		if errors.Is(whyCold, client.ErrCancelled) {
			return failTask(whyCold)
		}
	}
	if !errors.Is(whyCold, errNoDescriptors) {
		logCold(place, payload.Module(), whyCold)
		brief.count(whyCold)
	}
	if brief.link.TidiesItself() {
		rundir.RemoveUnused(place.Dir)
	}
	if set.Strict {
		return failTask(strictError(whyCold))
	}
	if isStub {
		env = append(env, stubMark)
	}
	if module := payload.Module(); module == "ansible.builtin.user" || module == "ansible.builtin.command" {
		notes.MakeWay(brief.run, script.text) // as the daemon would have
	} else if os.Geteuid() == 0 {
		notes.MakeWay(brief.run, nil)
	}
	return failTask(execPython(python, script, env, signals))
}

// runWarm returns an error only if nothing has run.
func runWarm(place rundir.Place, how dial.Start, call protocol.Call, payload []byte, brief briefing) (exit protocol.Exit, whyCold error) {
	signals := catchSignals()
	terminal, err := openTerminal()
	if err != nil {
		return exit, protocol.Coded(protocol.CodeNoTerminal, fmt.Errorf("make a terminal for the module: %w", err))
	}
	defer terminal.close()
	place.Session = inherit.Session()
	commit, fds := terminal.streams()
	running, err := client.Negotiate(place, how, call, payload, func(conn *protocol.Conn) error { return signals.commit(conn, commit, fds) })
	if err != nil {
		return exit, err
	}
	terminal.relay()
	brief.count(nil)
	detachIfAbandoned(running.Conn)
	return running.Await()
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
