package doctor

import (
	"os"
	"slices"

	"turbod/protocol"
)

// checkController is for the portable build, in which the most that a local module can do is reach the hook.
func (r *Report) checkController(env []string, ansible Ansible) {
	r.OldServers = []OldServer{}
	r.add("daemons", OK, protocol.ErrNoDaemon.Error(), "")
	if !r.checkAnsible(env, ansible) || r.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "turbod-doctor-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		_, err = ansible.ping(slices.Concat(env, []string{"TURBO_STRICT=", "TURBO_MODE="}), dir)
	}
	if err == nil || protocol.CodeOf(err) == protocol.CodeNoDaemon {
		r.add("hook", OK, "Ansible loads turbod's hook, and its helper answers", "")
	} else {
		r.add("hook", Fail, err.Error(), "Run turbod run --summary ansible localhost -m ping to see more.")
	}
}
