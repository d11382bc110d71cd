// Package controller is turbod's side of an Ansible run, which has two processes.
//
// The wrapper, "turbod run" (run.go), only makes Ansible import one hook, whichever program starts
// it and wherever. Ansible alone reads Ansible's configuration.
//
// The hook starts a helper (helper.go) for what must outlast Ansible's fork for each task: the
// counts for the report, the links to remote hosts, and the queue of modules to warm ahead.
package controller

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"turbod/controller/cache"
	"turbod/protocol/dial"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

// Flags override the settings of the same names, unless they are nil or empty.
type Flags struct {
	SSH, Summary *bool
	Report       string
	Containers   *bool
}

// Run runs argv to its end, with the hook turned on.
func Run(argv []string, flags Flags) (syscall.WaitStatus, error) {
	program, passedOver, err := FindCommand(argv[0])
	if err != nil {
		return 0, startError(argv[0], err)
	}
	if passedOver != "" {
		say("running %s, which is first on PATH, and not %s beside turbod", program, passedOver)
	}
	outer := readHandover()
	set, err := runSettings(flags, outer)
	if err != nil {
		return 0, err
	}
	signals := catchSignals(forwarded...) // from here on there is something to report
	reporter, err := newReporter(set, outer)
	if err != nil {
		return 0, err
	}
	handover := Handover{SSH: set.SSH, Containers: set.Containers, CommandKey: commandKey(program, argv[1:])}
	handover.Portable = system.Portable
	needsHook := mustLoadHook(argv)
	if handover.ReportTo, err = reporter.listen(needsHook); err != nil && needsHook {
		return 0, fmt.Errorf("TURBO_STRICT is set, and calls cannot be counted: %w", err)
	} else if err != nil {
		say("calls will not be counted: %v", err)
	}
	defer reporter.abandon()
	counted := handover.ReportTo
	if !reporter.isRead() {
		handover.Unread, counted = true, ""
	}
	if first, found := firstModule(set, handover.CommandKey, counted); found {
		warming := startWarming(sendByClient)
		defer warming.close()
		warming.add(first)
	}
	plugins, err := turnOn(handover, outer, set)
	if err != nil {
		return 0, err
	}
	defer func() { _ = plugins.Close() }()

	status, err := supervise(program, argv, signals)
	if err != nil {
		return 0, startError(argv[0], err)
	}
	if err := reporter.finish(); err != nil && status == 0 {
		return 0, err
	} else if err != nil {
		say("%v", err)
	}
	if needsHook && status == 0 && reporter.counts.Report().Controllers == 0 {
		return 0, errNoHook
	}
	return status, nil
}

// runSettings leaves the summary and the report to an enclosing run, unless a flag asks again.
func runSettings(flags Flags, outer Handover) (settings.Run, error) {
	set, err := settings.ParseRun(os.Environ())
	if outer.wrapped() {
		set.SSH, set.Summary, set.Report = outer.SSH, new(false), ""
		set.Containers = outer.Containers
	}
	set.SSH = *cmp.Or(flags.SSH, &set.SSH)
	set.Containers = *cmp.Or(flags.Containers, &set.Containers)
	set.Summary, set.Report = cmp.Or(flags.Summary, set.Summary), cmp.Or(flags.Report, set.Report)
	if settings.IsOff(set.Report) {
		set.Report = ""
	}
	return set, err
}

// turnOn prepares this process's environment for the command, and returns the lock
// on the plugins' files. If they fit nowhere, the command runs as it would without us.
func turnOn(handover, outer Handover, set settings.Run) (*os.File, error) {
	client, err := dial.FindClient()
	if err == nil {
		handover.Turbod, err = system.Executable()
	}
	if err != nil {
		return nil, err
	}
	calls, _ := settings.Parse(os.Environ()) // each task reports a mistake
	plugins, err := cache.UnpackPlugins(set, calls.RuntimeDir)
	switch {
	case err != nil && calls.Strict:
		return nil, fmt.Errorf("TURBO_STRICT is set, and there is no room for turbod's Ansible plugins: %w", err)
	case err != nil:
		say("every task runs cold, because there is no room for turbod's Ansible plugins: %v", err)
		return nil, nil
	}
	handover.Collections = plugins.Name()
	return plugins, handover.export(client, outer)
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "turbod: "+format+"\n", args...) }
