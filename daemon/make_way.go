package daemon

import (
	"os"

	"turbod/daemon/pool"
	"turbod/ops"
	"turbod/protocol/conflict"
	"turbod/protocol/notes"
)

// makeWay ends the idle daemons and Pythons that would make a call fail although a cold one
// would succeed. A call that is then declined has the same need.
func (d *daemon) makeWay(req *pool.Request, script []byte) {
	if req.Payload == nil {
		return
	}
	needs, module := conflict.OfPayload(req.Payload), req.Payload.Module()
	switch isRoot := os.Geteuid() == 0; {
	case !isRoot && needs.Any(): // the command may gain root by itself
		notes.MakeWay(req.Run, script)
	case module == "ansible.builtin.command", isRoot && conflict.RunsPrograms(module):
		notes.MakeWay(req.Run, nil)
	}
	if !needs.Any() {
		return
	}
	ops.MakeWay(needs, ops.Daemon{Home: d.home, UID: os.Geteuid()}, func() { d.reload("a task unmounts or overwrites what its Pythons use") })
}
