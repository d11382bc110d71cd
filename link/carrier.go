package link

import (
	"context"
	"os/exec"

	"turbod/link/wire"
)

// A carrier runs sessions on one host, in the way that a connection plugin of Ansible's would.
type carrier interface {
	route() route
	// reach returns why no session can start now. connected is wire.Attach's.
	reach(connected bool) error
	// startAgent returns a session whose next frame is an agent's Hello.
	startAgent(ctx context.Context, builds map[string]*build) (*session, error)
	// session returns a program that runs script in a new session.
	session(ctx context.Context, script string) *exec.Cmd
	// current is false once the login on which its sessions ran has ended.
	current() bool
	// reconfigured reports whether the plugin would no longer go this way.
	reconfigured(ctx context.Context) bool
	// used is told of each use of h, by its link or by the plugin.
	used(m *Manager, h *host)
	// freeSession ends the links that could keep the plugin from starting a session of its own.
	freeSession(m *Manager, h *host)
}

// A route is where a carrier leads.
type route struct {
	address     string // for "turbod list"
	machine     string // the same for all users of one machine
	closing     string // see wire.Ready
	isContainer bool
}

// findCarrier asks the task for the plugin's command line, if it has not sent that.
func (m *Manager) findCarrier(want wire.Attach) (carrier, error) {
	if want.Exec != nil && len(want.Exec.Argv) > 0 {
		return m.newContainer(want.Container, *want.Exec), nil
	}
	if want.SSH == nil || len(want.SSH.Argv) == 0 {
		return nil, errNeedCommand
	}
	go m.builds() // hashes the programs while ssh reads its configuration
	shared, err := findMaster(m.ctx, *want.SSH)
	if err != nil {
		return nil, err
	}
	return shared, nil
}

// answers reports whether c's host runs a command in a new session.
func answers(ctx context.Context, c carrier) bool {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return c.session(ctx, "exit").Run() == nil
}
