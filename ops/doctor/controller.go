package doctor

import (
	"os"
	"slices"
	"strings"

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

// CheckAgents is for the portable build, which cannot send a host its own programs.
func (r *Report) CheckAgents(missing []string) {
	if len(missing) == 0 {
		r.add("agents", OK, "for Linux hosts on amd64 and arm64", "")
		return
	}
	r.add("agents", Warn, "there is none for Linux hosts on "+strings.Join(missing, " or ")+", so their tasks run as in stock",
		"Install turbod with pip, with make install, or from its tarball.")
}
