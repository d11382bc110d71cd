package controller

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"turbod/controller/report"
	"turbod/protocol/settings"
)

var errNoHook = errors.New("TURBO_STRICT is set, and " + report.NoHook + ", so any module ran without turbod; " +
	"a command that starts Ansible must pass its environment on, ANSIBLE_VARS_PLUGINS included")

var (
	// These of Ansible's programs run no module.
	tasklessPrograms = []string{"ansible-config", "ansible-doc", "ansible-galaxy", "ansible-inventory", "ansible-lint", "ansible-vault"}
	// Nor do the others, with one of these.
	tasklessOptions = []string{"-h", "--help", "--version", "--syntax-check", "--list-hosts", "--list-tasks", "--list-tags"}
	// These actions of ansible-runner return without waiting for a job.
	detachedActions = []string{"start", "stop", "is-alive", "transmit", "process"}
)

// mustLoadHook reports whether the command is to fail if no Ansible loads the hook: without one,
// nobody can tell what ran cold.
func mustLoadHook(argv []string) bool {
	calls, _ := settings.Parse(os.Environ()) // each task reports a mistake
	return calls.Strict && mayRunModules(argv)
}

// mayRunModules is true for any program that is not known.
func mayRunModules(argv []string) bool {
	name, args := filepath.Base(argv[0]), argv[1:]
	switch {
	case slices.Contains(tasklessPrograms, name):
		return false
	case name == "ansible-runner" && len(args) > 0 && slices.Contains(detachedActions, args[0]):
		return false
	case strings.HasPrefix(name, "ansible") || name == "molecule":
		return !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(tasklessOptions, arg) })
	}
	return true
}
