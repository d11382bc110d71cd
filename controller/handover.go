package controller

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
)

const handoverVariable = "TURBO_HANDOVER"

// hookVariables each get one of our plugin directories, which the hook takes out again. The first two
// make Ansible import the hook. They hide lines of ansible.cfg, so it asks Ansible for the user's own values.
var hookVariables = map[string]string{
	"ANSIBLE_VARS_PLUGINS":   "vars",
	"ANSIBLE_BECOME_PLUGINS": "vars",
	"PYTHONPATH":             "plugin_utils/startup",
}

// A Handover is what "turbod run" tells the hook, and the hook tells its helper.
// Without the wrapper, only Run is set.
type Handover struct {
	Turbod      string `json:"turbod"`
	Collections string `json:"collections"`
	SSH         bool   `json:"ssh"`
	Containers  bool   `json:"containers"`
	ReportTo    string `json:"report_to"`          // the wrapper's own run; empty if it needs to hear nothing
	AddedClient bool   `json:"added_client"`       // TURBO_CLIENT is ours, not the user's
	CommandKey  string `json:"command_key"`        // under which the hook keeps its first warm-up; empty for nowhere
	Portable    bool   `json:"portable,omitempty"` // this build has no daemon, so the hook must act as on macOS
	Unread      bool   `json:"unread,omitempty"`   // ReportTo only wants to know that the hook was loaded
	Run         string `json:"run,omitempty"`
}

// readHandover returns the zero Handover for none, or for another release's.
func readHandover() (h Handover) {
	if json.Unmarshal([]byte(os.Getenv(handoverVariable)), &h) != nil || (h.Turbod == "" && h.Run == "") {
		return Handover{}
	}
	return h
}

func (h Handover) wrapped() bool { return h.Turbod != "" }

func (h Handover) pluginDir(name string) string {
	return h.Collections + "/ansible_collections/turbod/core/plugins/" + name
}

// export changes this process's environment into the one that the command
// needs, in place of what an enclosing run made of it.
func (h Handover) export(client string, outer Handover) error {
	h.AddedClient = outer.AddedClient || os.Getenv("TURBO_CLIENT") == ""
	text, err := json.Marshal(h)
	failures := []error{err, os.Setenv(handoverVariable, string(text))}
	if h.AddedClient {
		failures = append(failures, os.Setenv("TURBO_CLIENT", client))
	}
	for name, dir := range hookVariables {
		paths, outers := []string{h.pluginDir(dir)}, outer.pluginDir(dir)
		if given, set := os.LookupEnv(name); set && (given == "" || given == outers+":"+outers) {
			paths = append(paths, paths[0]) // twice stands for empty, since an empty entry means the current directory
		} else if set {
			paths = append(paths, slices.DeleteFunc(strings.Split(given, ":"), func(path string) bool { return path == outers })...)
		}
		failures = append(failures, os.Setenv(name, strings.Join(paths, ":")))
	}
	return errors.Join(failures...)
}
