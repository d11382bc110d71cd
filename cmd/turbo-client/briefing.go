//go:build linux && !portable

package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/inherit"
	"turbod/protocol/notes"
	"turbod/protocol/settings"
	"turbod/protocol/transient"
)

const unblockVariable = "TURBO_RUN_UNBLOCK"

// A briefing is what the hook in the controller tells a client that it
// starts. It is empty for any other caller.
type briefing struct {
	python   string // Ansible's choice, which beats TURBO_PYTHON
	real     bool   // a stub has seen that it is Python itself
	run      string // the run that the call belongs to
	owner    string // the uid that TURBO_RUNTIME_DIR was set for
	become   bool
	sudo     bool   // and by a command that has a shortcut
	compiled string // see protocol.Call
	era      string // the same
	link     transient.Link
	unblock  bool // the shell that the hook left out would have unblocked every signal
}

// takeBriefing also returns env without the briefing, which no module should see.
func takeBriefing(env []string) (briefing, []string) {
	told := func(name string) string { return settings.Lookup(env, "TURBO_RUN_"+name) }
	b := briefing{
		python: told("PYTHON"), run: told("NAME"), owner: told("OWNER"), become: told("BECOME") != "", sudo: told("SUDO") != "",
		compiled: told("COMPILED"), era: told("ERA"), unblock: settings.Lookup(env, unblockVariable) != "", real: told("REAL") != "",
		link: transient.Link(told("LINK")),
	}
	return b, slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, "TURBO_RUN_") || entry == stubMark
	})
}

// apply returns the environment from which the client reads its settings. The first entry of a name counts.
func (b briefing) apply(env []string) []string {
	var first []string
	if b.python != "" {
		first = append(first, "TURBO_PYTHON="+b.python)
	}
	if b.link != "" {
		first = append(first, "TURBO_RUNTIME_DIR="+b.link.RuntimeDir())
	}
	if b.owner != "" && b.owner != strconv.Itoa(os.Geteuid()) {
		first = append(first, "TURBO_RUNTIME_DIR=") // a become user has a directory of their own
	}
	return append(first, env...)
}

// signals returns those that a cold module would start with.
func (b briefing) signals() inherit.Signals {
	s := inherit.FirstSignals
	if b.unblock {
		s.Blocked = 0
	}
	return s
}

// count records a call as warm, or as cold for a reason. It is best effort.
func (b briefing) count(whyCold error) {
	note := protocol.Note{Kind: protocol.NoteWarm}
	if whyCold != nil {
		note = protocol.Note{Kind: protocol.NoteCold, Code: protocol.CodeOf(whyCold), Reason: eventlog.Printable(whyCold.Error())}
	}
	notes.Send(b.run, note)
}
