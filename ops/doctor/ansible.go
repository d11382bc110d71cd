package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"turbod/ops/advice"
	"turbod/protocol"
)

// An Ansible is the ansible-playbook that "turbod run" would start.
type Ansible struct {
	Playbook   string // empty if there is none
	PassedOver string // another one, beside turbod
}

func (a Ansible) program(name string) string { return filepath.Join(filepath.Dir(a.Playbook), name) }

// checkAnsible reports whether there is one that runs. It starts in the current
// directory, as a run would, so that the project's ansible.cfg applies.
func (r *Report) checkAnsible(env []string, ansible Ansible) bool {
	if ansible.Playbook == "" {
		r.add("ansible", OK, "none is on PATH or beside turbod, which is right for a managed host", "")
		return false
	}
	out, err := output(".", env, nil, ansible.Playbook, "--version")
	if err != nil {
		r.add("ansible", Fail, fmt.Sprintf("%s does not run: %v", ansible.Playbook, err), "Run it with --version to see its error.")
		return false
	}
	version, _, _ := strings.Cut(strings.TrimSpace(out), "\n")
	detail := fmt.Sprintf("turbod run starts %s, which is %s", ansible.Playbook, version)
	if ansible.PassedOver == "" {
		r.add("ansible", OK, detail, "")
	} else {
		r.add("ansible", Warn, detail+", and not "+ansible.PassedOver+" beside turbod", "Activate that virtualenv, or give turbod run the full path.")
	}

	out, _ = output(".", slices.Concat(env, []string{"ANSIBLE_NOCOLOR=1", "ANSIBLE_FORCE_COLOR=0"}), nil, ansible.program("ansible-config"), "dump", "--only-changed")
	if found := regexp.MustCompile(`(?m)^DEFAULT_STRATEGY\((.*)\) = (.*mitogen.*)$`).FindStringSubmatch(out); found != nil {
		r.add("strategy", Warn, fmt.Sprintf("%s is set in %s, so tasks bypass turbod", found[2], found[1]), advice.For(protocol.CodeMitogen))
	}
	return true
}

// ping runs that module on implicit localhost, under "turbod run". It reads no inventory and asks for no password.
func (a Ansible) ping(env []string, dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	env = slices.Concat(env, []string{
		"ANSIBLE_STRATEGY=linear", "ANSIBLE_BECOME=false", "ANSIBLE_LOAD_CALLBACK_PLUGINS=false",
		"ANSIBLE_ASK_PASS=false", "ANSIBLE_BECOME_ASK_PASS=false", "ANSIBLE_ASK_VAULT_PASS=false", "ANSIBLE_INVENTORY_UNPARSED_FAILED=false",
		"TURBO_CACHE_DIR=" + dir + "/cache", "TURBO_HANDOVER=",
	})
	began, file := time.Now(), dir+"/report.json"
	_, err = output(".", env, nil, self, "run", "--report", file, a.program("ansible"), "localhost", "-i", os.DevNull, "-m", "ansible.builtin.ping")
	var report struct {
		Warm int `json:"calls_warm"`
		Cold []struct{ Code, Reason string }
	}
	text, _ := os.ReadFile(file)
	_ = json.Unmarshal(text, &report) // no report shows no warm call
	switch {
	case len(report.Cold) > 0:
		return "", protocol.Coded(report.Cold[0].Code, errors.New(report.Cold[0].Reason))
	case err != nil:
		return "", fmt.Errorf("turbod run ansible localhost -m ping: %w", err)
	case report.Warm == 0:
		return "", errors.New("turbod run ansible localhost -m ping made no warm call")
	}
	return fmt.Sprintf("%d ms for %s localhost -m ping", time.Since(began).Milliseconds(), a.program("ansible")), nil
}
