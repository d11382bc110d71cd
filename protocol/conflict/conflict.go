// Package conflict says what a task may need that an idle daemon could be holding. userdel and
// usermod refuse an account that has a process, and umount a file system that one has in use.
//
// It errs towards a conflict, since that costs only a daemon's next warm-up.
package conflict

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"turbod/protocol/ansiballz"
)

// Needs are what must be free before a task runs.
type Needs struct {
	Accounts []int    // uids that must have no process; never root's
	Mounts   []string // mount points with nothing in use below them; never the root directory
}

// Any reports whether there is something to free.
func (n Needs) Any() bool { return len(n.Accounts)+len(n.Mounts) > 0 }

// The system's tables. Neither can hang, as a directory service or a lost file server would.
var passwdFile, mountsFile = "/etc/passwd", "/proc/self/mounts"

// Of takes a payload or a shell command.
func Of(work []byte) Needs {
	if payload, _ := ansiballz.Parse(work); payload != nil {
		return OfPayload(payload)
	}
	return ofCommand(words(string(work)))
}

// OfPayload knows the modules user, mount and command, which also runs shell tasks.
func OfPayload(p *ansiballz.Payload) (n Needs) {
	module := p.Module()
	if module != "ansible.builtin.user" && module != "ansible.builtin.command" && module != "ansible.posix.mount" {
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
		return ofCommand(words(strings.Join(values("_raw_params", "cmd", "argv", "stdin"), " ")))
	case "ansible.builtin.user":
		if state == "absent" || params.Args["home"] != nil || params.Args["uid"] != nil {
			n.Accounts = accounts(values("name", "user"))
		}
	default:
		if state != "present" && state != "absent_from_fstab" { // those only edit fstab
			n.Mounts = mountPoints(values("path", "name"))
		}
	}
	return n
}

func ofCommand(words []string) Needs {
	n := Needs{Accounts: accounts(words)}
	if slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"umount", "remount", "fusermount", "fusermount3", "systemd-umount"}, path.Base(word))
	}) {
		n.Mounts = mountPoints(words)
	}
	return n
}

// words keeps a path whole, so /home/builder does not name the account builder.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./@$+", r)
	})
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

// mountPoints takes paths of mount points or of their devices.
func mountPoints(paths []string) (points []string) {
	named := func(field string) bool {
		return slices.ContainsFunc(paths, func(word string) bool { return path.IsAbs(word) && path.Clean(word) == field })
	}
	table, _ := os.ReadFile(mountsFile)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			point := strings.ReplaceAll(fields[1], `\040`, " ")
			if point != "/" && (named(point) || named(fields[0])) && !slices.Contains(points, point) {
				points = append(points, point)
			}
		}
	}
	return points
}
