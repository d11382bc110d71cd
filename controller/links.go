package controller

import (
	"os"

	"turbod/link"
	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// newLinks returns a helper's links to remote hosts, which cost nothing until a task asks for one.
// One closes when it has been idle for the TTL, if that was set.
func newLinks(note func(protocol.Note)) *link.Manager {
	config := link.Config{Controller: os.Getppid(), Note: note}
	config.Turbod, _ = os.Executable() // without these, each host is told why it has no agent
	config.Client, _ = dial.FindClient()
	set, _ := settings.Parse(os.Environ()) // the tasks report a mistake
	config.IdleTimeout = set.TTLOr(link.DefaultIdleTimeout)
	config.RuntimeDir, _ = rundir.Locate(set.RuntimeDir)
	return link.NewManager(config)
}
