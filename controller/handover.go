package controller

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
)

const handoverVariable = "TURBO_RUN"

// hookVariables make Ansible import the hook; see plugins/vars/hook.py. Each hides a line of
// ansible.cfg, so the hook takes its directory out again and asks Ansible for the user's own value.
var hookVariables = []string{"ANSIBLE_VARS_PLUGINS", "ANSIBLE_BECOME_PLUGINS"}

// A Handover is what "turbod run" tells the hook, and the hook tells its helper.
// Without the wrapper, only Run is set.
type Handover struct {
	Turbod      string `json:"turbod"`
	Collections string `json:"collections"`
	SSH         bool   `json:"ssh"`
	ReportTo    string `json:"report_to"`    // the wrapper's own run; empty if nobody will read the counts
	AddedClient bool   `json:"added_client"` // TURBO_CLIENT is ours, not the user's
	Opening     string `json:"opening"`      // the key under which to keep the first module; empty for none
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

func (h Handover) hookDir() string {
	return h.Collections + "/ansible_collections/turbod/core/plugins/vars"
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
	for _, name := range hookVariables {
		paths := []string{h.hookDir()}
		if given, set := os.LookupEnv(name); set {
			paths = append(paths, slices.DeleteFunc(strings.Split(given, ":"), func(path string) bool { return path == outer.hookDir() })...)
		}
		failures = append(failures, os.Setenv(name, strings.Join(paths, ":")))
	}
	return errors.Join(failures...)
}
