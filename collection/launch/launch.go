// Package launch is "turbod run": it starts a command with turbod's Ansible
// plugins turned on.
//
// The plugins are turned on by two path variables, which hide the same settings
// in ansible.cfg and so must repeat them. Which ansible.cfg applies depends on
// where Ansible starts. A command that is not Ansible itself therefore also gets
// relays on its PATH, which come back here to work the variables out again.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"turbod/protocol"
)

// players are the commands that run tasks.
var players = []string{"ansible", "ansible-playbook", "ansible-console"}

// galaxy installs into the first collection path, so it must not see ours.
const galaxy = "ansible-galaxy"

// A StartError means that the command did not start.
type StartError struct {
	Status int // as a shell would report it
	Err    error
}

func (e *StartError) Error() string { return e.Err.Error() }

// Run runs argv to its end. Inside another Run it replaces this process instead.
func Run(argv []string) (syscall.WaitStatus, error) {
	outer := undoOuter()
	program, err := exec.LookPath(argv[0])
	if errors.Is(err, exec.ErrNotFound) { // a virtualenv that is not activated
		program, err = besideSelf(argv[0])
	}
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, startError(argv[0], err)
	}
	if filepath.Base(program) == "ansible-runner" && slices.Index(argv, "start") == 1 {
		return 0, errors.New(`"ansible-runner start" would outlive the plugins that turbod lends it; use "ansible-runner run"`)
	}
	if outer != nil {
		if err := outer.turnOn(program); err != nil {
			return 0, err
		}
		return 0, startError(argv[0], syscall.Exec(program, argv, os.Environ()))
	}

	signals := catchSignals() // from here on there is something to clean up
	space, err := newWorkspace(isTerminal(os.Stderr))
	if err != nil {
		return 0, fmt.Errorf("unpack the Ansible plugins: %w", err)
	}
	defer space.remove()
	handover := &Handover{Build: protocol.Build(), Collections: space.collections(), Relays: space.relays(), Tally: space.tally}
	if err := handover.turnOn(program); err != nil {
		return 0, err
	}
	status, err := supervise(program, argv, signals)
	if err != nil {
		return 0, startError(argv[0], err)
	}
	if space.tally != "" {
		fmt.Fprintln(os.Stderr, "turbod:", summarize(space.tally))
	}
	return status, nil
}

func startError(name string, err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{Status: 127, Err: fmt.Errorf("%s: command not found", name)}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &StartError{Status: 126, Err: fmt.Errorf("%s: %w", name, err)}
}

// turnOn changes this process's environment into the one that program needs.
func (h *Handover) turnOn(program string) error {
	name := filepath.Base(program)
	if name == galaxy {
		return nil
	}
	client, err := findClient()
	if err != nil {
		return err
	}
	config := readConfig()
	h.Changes = map[string]Change{}
	h.set("TURBO_CLIENT", client)
	// First, for the stand-in for cloud.common. Last, so that a user's own "local" still wins.
	h.set("ANSIBLE_COLLECTIONS_PATH", joinPaths(h.Collections, config.collectionPaths(program)))
	h.set("ANSIBLE_CONNECTION_PLUGINS", joinPaths(config.connectionPaths(), h.Collections+"/ansible_collections/turbod/core/plugins/connection"))
	if !slices.Contains(players, name) {
		h.set("PATH", joinPaths(h.Relays, os.Getenv("PATH")))
	}
	return h.export()
}

func joinPaths(lists ...string) string {
	return strings.Join(slices.DeleteFunc(lists, func(list string) bool { return list == "" }), ":")
}

func besideSelf(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(self), name))
}

// findClient prefers the client that was installed with this turbod.
func findClient() (string, error) {
	if path, err := besideSelf("turbo-client"); err == nil {
		return path, nil
	}
	path, err := exec.LookPath("turbo-client")
	if err != nil {
		return "", errors.New("turbo-client is neither beside turbod nor on PATH")
	}
	return path, nil
}
