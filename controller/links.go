package controller

import (
	"net"
	"os"

	"turbod/link"
	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// links are a helper's links to remote hosts. They cost nothing until a task asks for one.
type links struct{ *link.Manager }

// newLinks closes a link that has been idle for the TTL, if one was set.
func newLinks(note func(protocol.Note)) links {
	config := link.Config{Controller: os.Getppid(), Note: note}
	config.Turbod, _ = os.Executable() // without these, each host is told why it has no agent
	config.Client, _ = dial.FindClient()
	set, _ := settings.Parse(os.Environ()) // the tasks report a mistake
	config.IdleTimeout = set.TTLOr(link.DefaultIdleTimeout)
	config.RuntimeDir, _ = rundir.Locate(set.RuntimeDir)
	return links{link.NewManager(config)}
}

func (l links) serve(socket *net.UnixConn, _ *protocol.Conn, first protocol.Frame) {
	l.Serve(socket, first)
}
