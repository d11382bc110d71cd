// Package conflict says what a task may need that an idle daemon could be holding. userdel and
// usermod refuse an account that has a process, umount a file system that one has in use, and
// the kernel a write to a program that one runs.
//
// It errs towards a conflict, since that costs only a daemon's next warm-up.
package conflict

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"

	"turbod/protocol/ansiballz"
)

// Needs are what must be free before a task runs.
type Needs struct {
	Accounts []int    // uids that must have no process; never root's
	Mounts   []string // mount points with nothing in use below them; never the root directory
	Programs []string // executables that no process may run
}

// Any reports whether there is something to free.
func (n Needs) Any() bool { return len(n.Accounts)+len(n.Mounts)+len(n.Programs) > 0 }

// The system's tables. Neither can hang, as a directory service or a lost file server would.
var passwdFile, mountsFile = "/etc/passwd", "/proc/self/mounts"

// Of takes a payload or a shell command.
func Of(work []byte) Needs {
	if payload, _ := ansiballz.Parse(work); payload != nil {
		return OfPayload(payload)
	}
	return ofCommand(string(work), "")
}

// modules are those that OfPayload knows. command also runs shell tasks.
var modules = []string{
	"ansible.builtin.command", "ansible.builtin.user", "ansible.posix.mount",
	"ansible.builtin.service", "ansible.builtin.systemd", "ansible.builtin.systemd_service",
}

// transparent modules do only what their arguments say.
var transparent = []string{
	"async_status", "blockinfile", "copy", "file", "find", "get_url", "getent", "group", "lineinfile",
	"ping", "replace", "setup", "slurp", "stat", "tempfile", "uri", "user", "wait_for",
}

// RunsPrograms reports whether a module may run a program that changes any account, as a package's scripts do.
func RunsPrograms(module string) bool {
	name, builtin := strings.CutPrefix(module, ansiballz.Builtin+".")
	reads := strings.HasSuffix(name, "_info") || strings.HasSuffix(name, "_facts")
	return !reads && (!builtin || !slices.Contains(transparent, name))
}

// OfPayload goes by a module's arguments.
func OfPayload(p *ansiballz.Payload) (n Needs) {
	module := p.Module()
	if !slices.Contains(modules, module) {
		return n
	}
	var params struct {
		Args map[string]any `json:"ANSIBLE_MODULE_ARGS"`
	}
	if json.Unmarshal(p.Params, &params) != nil || params.Args["_ansible_check_mode"] == true {
		return n
	}
	values := func(names ...string) (found []string) {
		for _, name := range names {
			found = append(found, texts(params.Args[name])...)
		}
		return found
	}
	switch state := strings.Join(values("state"), ""); module {
	case "ansible.builtin.command":
		return ofCommand(strings.Join(values("_raw_params", "cmd", "argv", "stdin"), " "), strings.Join(values("chdir"), ""))
	case "ansible.builtin.user":
		if state == "absent" || params.Args["home"] != nil || params.Args["uid"] != nil {
			n.Accounts = accounts(values("name", "user"))
		}
	case "ansible.posix.mount":
		if state != "present" && state != "absent_from_fstab" { // those only edit fstab
			n.Mounts = mountPoints(values("path", "name"), false)
		}
	default:
		if state != "" && state != "started" {
			n.Mounts = mountPoints(unitPaths(strings.Join(values("name", "service", "unit"), " ")), false)
		}
	}
	return n
}

// ofCommand takes the directory in which the command starts, if that is known.
func ofCommand(command, dir string) Needs {
	return Needs{Accounts: accounts(words(command)), Mounts: unmounted(command, dir), Programs: overwritten(command, dir)}
}

// texts returns the strings in a JSON value. From core 2.19, a string may come inside an object.
func texts(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, texts(item)...)
		}
	case map[string]any:
		return texts(value["value"])
	}
	return found
}

func accounts(names []string) (uids []int) {
	table, _ := os.ReadFile(passwdFile)
	for line := range strings.Lines(string(table)) {
		if name, rest, _ := strings.Cut(line, ":"); slices.Contains(names, name) {
			_, rest, _ = strings.Cut(rest, ":")
			number, _, _ := strings.Cut(rest, ":")
			if uid, err := strconv.Atoi(number); err == nil && uid != 0 {
				uids = append(uids, uid)
			}
		}
	}
	return uids
}
