package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
	"turbod/reaper"
)

// cloud.common starts its server as a module for tasks, and as a script for lookups.
const (
	serverModule = "ansible_collections.cloud.common.plugins.module_utils.turbo.server"
	serverScript = "cloud/common/plugins/module_utils/turbo/server.py"
)

// An OldServer is a process of cloud.common's turbo mode.
type OldServer struct {
	PID    int    `json:"pid"`
	RSS    uint64 `json:"rss_bytes"`
	Socket string `json:"socket"`
	Ended  bool   `json:"ended"`
}

// checkCloudCommon looks where Ansible looks by default, and on Python's path.
func (r *Report) checkCloudCommon(env, pythonPath []string) {
	const caveat = "warm call never starts the old turbo server, but a cold one still can while cloud.common is installed"
	roots := slices.Concat(
		filepath.SplitList(cmp.Or(settings.Lookup(env, "ANSIBLE_COLLECTIONS_PATH"), settings.Lookup(env, "ANSIBLE_COLLECTIONS_PATHS"))),
		[]string{"collections", "~/.ansible/collections", "/usr/share/ansible/collections"}, pythonPath)
	for _, root := range roots {
		if rest, inHome := strings.CutPrefix(root, "~/"); inHome {
			root = filepath.Join(settings.Lookup(env, "HOME"), rest)
		}
		root = filepath.Join(strings.TrimSuffix(filepath.Clean(root), "ansible_collections"), "ansible_collections")
		if _, err := os.Stat(filepath.Join(root, serverScript)); err == nil {
			r.add("cloud.common", Warn, "found in "+root+"; a "+caveat,
				"Unset ENABLE_TURBO_MODE and VMWARE_ENABLE_TURBO, and remove cloud.common unless a collection needs it. TURBO_STRICT=1 forbids cold calls.")
			return
		}
	}
	r.add("cloud.common", OK, "its server is not in the usual places; a "+caveat, "")
}

func (r *Report) checkOldServers(end func(pid int) bool) {
	r.OldServers = []OldServer{}
	var left, ended int
	var memory uint64
	for _, p := range reaper.Processes() {
		socket, is := oldServerSocket(p.Args())
		if !is || p.UID() != os.Geteuid() {
			continue
		}
		server := OldServer{PID: p.PID, RSS: reaper.RSS(p.PID), Socket: eventlog.Printable(socket)}
		if end(p.PID) {
			if err := p.KillAndWait(protocol.Patience); err != nil {
				r.add("turbo servers", Fail, err.Error(), "")
			} else {
				server.Ended = true
			}
		}
		if r.OldServers = append(r.OldServers, server); server.Ended {
			ended++
		} else {
			left, memory = left+1, memory+server.RSS
		}
	}
	if ended > 0 {
		r.add("turbo servers", OK, fmt.Sprintf("%d ended", ended), "")
	}
	if left > 0 {
		r.add("turbo servers", Warn, fmt.Sprintf("%d left by cloud.common, using %d MiB; leaked ones ignore SIGTERM", left, memory>>20),
			"When no playbook is using them, run turbod doctor --kill-turbo-servers.")
	} else if ended == 0 {
		r.add("turbo servers", OK, "none left by cloud.common", "")
	}
}

// oldServerSocket recognises only the command lines that cloud.common makes, so
// that an editor or a grep that names its server is never taken for one.
func oldServerSocket(args []string) (socket string, is bool) {
	if len(args) < 4 || !strings.Contains(filepath.Base(args[0]), "python") {
		return "", false
	}
	asModule, asScript := args[1] == "-m" && args[2] == serverModule, strings.HasSuffix(args[1], "/"+serverScript)
	if i := slices.Index(args, "--socket-path"); (asModule || asScript) && i > 0 && i+1 < len(args) {
		return args[i+1], true
	}
	return "", false
}
