// Package hosts is "turbod hosts": it checks, reads and cleans what "turbod run --ssh" has on the hosts
// of an inventory.
//
// Ansible alone knows how to reach them. So this runs the user's "ansible" with an action of ours
// (plugin_utils/hosts), which runs one of the shell scripts here as each host's login user, and again
// under become. The scripts print marked lines, which are judged here. A host is not trusted: what it
// prints is only ever shown, and made printable first.
package hosts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"turbod/controller"
	"turbod/controller/cache"
	"turbod/protocol/settings"
)

//go:embed common.sh
var commonScript string

// ErrNoHosts means that Ansible ran on no host.
var ErrNoHosts = errors.New("no host matches; give a pattern and an inventory, as for the ansible command")

// An AnsibleError means that Ansible gave up before it reached any host, and has said why.
type AnsibleError struct{ Status int }

func (e AnsibleError) Error() string { return fmt.Sprintf("ansible exited with status %d", e.Status) }

// A job is what the action reads.
type job struct {
	Mark   string `json:"mark"`
	Login  string `json:"login"`
	Become string `json:"become"`
	Check  bool   `json:"check"` // it must also find the host's Python, and ssh's command line
}

// visit runs the scripts on the hosts that Ansible's arguments select, and returns the answers in their order.
func visit(j job, args []string) ([]*answer, error) {
	j.Mark = "turbod-hosts-" + rand.Text()[:12]
	for _, script := range []*string{&j.Login, &j.Become} {
		*script = compact("mark=" + j.Mark + "\n" + commonScript + *script)
	}
	// Ansible gets a terminal's signals too. We stay to remove the directory, and to say how far it got.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	dir, err := os.MkdirTemp("", "turbod-hosts-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	text, _ := json.Marshal(j) // strings cannot fail
	answers := filepath.Join(dir, "answers")
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "job"), text, 0o600), os.WriteFile(answers, nil, 0o600)); err != nil {
		return nil, err
	}
	status, err := runAnsible(dir, args, signals)
	if err != nil {
		return nil, err
	}
	if text, err = os.ReadFile(answers); err != nil {
		return nil, err
	}
	found, err := readAnswers(text, j.Mark)
	switch {
	case len(found) > 0 || err != nil:
		return found, err
	case status != 0:
		return nil, AnsibleError{status}
	}
	return nil, ErrNoHosts
}

var comment = regexp.MustCompile(`(?m)^ *(#.*\n|\n)?`)

// compact drops comments and indentation, since sudo logs the script.
func compact(script string) string { return comment.ReplaceAllString(script, "") }

func runAnsible(jobDir string, args []string, signals <-chan os.Signal) (status int, err error) {
	program, _, err := controller.FindCommand("ansible")
	if err != nil {
		return 0, errors.New("ansible is neither on PATH nor beside turbod")
	}
	set, err := settings.ParseRun(os.Environ())
	if err != nil {
		return 0, err
	}
	collections, err := cache.UnpackPlugins(set, os.Getenv("TURBO_RUNTIME_DIR"))
	if err != nil {
		return 0, fmt.Errorf("there is no room for turbod's Ansible plugins: %w", err)
	}
	defer func() { _ = collections.Close() }()
	plugins := collections.Name() + "/ansible_collections/turbod/core/plugins/plugin_utils/hosts"

	cmd := exec.Command(program, append([]string{"--module-name", "turbod_hosts"}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	cmd.Env = append(os.Environ(),
		"TURBOD_HOSTS_JOB="+jobDir, "ANSIBLE_ACTION_PLUGINS="+plugins, "ANSIBLE_CALLBACK_PLUGINS="+plugins,
		"ANSIBLE_LOAD_CALLBACK_PLUGINS=1", "ANSIBLE_STDOUT_CALLBACK=turbod_hosts", "ANSIBLE_CALLBACKS_ENABLED=turbod_hosts",
		// Neither Mitogen nor a hook that ansible.cfg turns on may put anything on a host.
		"ANSIBLE_STRATEGY=linear", "TURBO_HANDOVER=", "TURBO_SSH=no", "TURBO_CONTAINERS=no", "TURBO_SUMMARY=no", "TURBO_REPORT=",
	)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case got := <-signals:
			if got != os.Interrupt {
				_ = cmd.Process.Signal(got)
			}
		case <-ended:
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}

// readAnswers merges each host's records.
func readAnswers(text []byte, mark string) (answers []*answer, err error) {
	byHost := map[string]*answer{}
	for records := json.NewDecoder(bytes.NewReader(text)); ; {
		var record json.RawMessage
		var of answer
		if err := records.Decode(&record); errors.Is(err, io.EOF) {
			return answers, nil
		} else if err := cmp.Or(err, json.Unmarshal(record, &of)); err != nil {
			return nil, fmt.Errorf("read what the hosts answered: %w", err)
		}
		if byHost[of.Host] == nil {
			byHost[of.Host] = &answer{mark: mark}
			answers = append(answers, byHost[of.Host])
		}
		_ = json.Unmarshal(record, byHost[of.Host])
	}
}

// CheckArguments refuses those of Ansible's options that would run something else, or lose the answers.
func CheckArguments(args []string) error {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if refusedOption.MatchString(name) && !strings.Contains(name, " ") { // with a space, it is some option's value
			return fmt.Errorf("%s is one of Ansible's options that do not apply here", name)
		}
	}
	return nil
}

// Ansible takes short options run together, and long ones cut short.
var refusedOption = regexp.MustCompile(`^(-[bkKJCDv]*[maBPot].*|--(module-n.*|ar.*|ba(c.*)?|po.*|o.*|tr.*|list.*|vers.*))$`)
