//go:build backends

package remote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/reaper"
	"turbod/test/backend"
	"turbod/test/harness"
)

// sized returns quick, or full under "make test-remote".
func sized(quick, full int) int {
	if os.Getenv("REMOTE_FULL") != "" {
		return full
	}
	return quick
}

// A site is a controller and a host, with a proxy between them.
type site struct {
	*harness.Sandbox
	t      *testing.T
	host   *backend.Host
	proxy  *backend.DelayProxy
	linked bool // its playbooks run under "turbod run --ssh"
}

func newSite(t *testing.T, linked bool) *site {
	s := &site{t: t, linked: linked, host: backend.Must(t, backend.StartHost)}
	s.proxy = backend.Must(t, func() (*backend.DelayProxy, error) { return backend.StartDelayProxy(s.host.Addr(), 0) })
	s.Sandbox = harness.NewSandbox(t)
	s.Install(harness.Module{Name: "crash", Source: crashModule})
	return s
}

const crashModule = `#!/usr/bin/python
import os, sys
from ansible.module_utils import basic
print("last words", flush=True)
sys.exit(int(os.environ.get("STATUS", 7)))
`

// line is an inventory's line. Each name gets a shared connection of its own.
func (s *site) line(name, user string, variables ...string) string {
	line := strings.Replace(s.host.InventoryLine(name, user, s.proxy.Port), "ansible_host=127.0.0.1 ", "", 1)
	return strings.TrimSpace(line) + " " + strings.Join(variables, " ") + "\n"
}

// shell runs a script on the host, as root.
func (s *site) shell(script string) string {
	s.t.Helper()
	out, err := s.host.Shell(script)
	require.NoError(s.t, err)
	return strings.TrimSpace(out)
}

// command has Ansible's own defaults for all that concerns SSH, and by default the host "web".
func (s *site) command(book harness.Playbook) (cmd *exec.Cmd, results string) {
	if book.Env.Core == 0 {
		book.Env = harness.Env(s.t, "new")
	}
	book.Inventory = cmp.Or(book.Inventory, s.line("web", "deploy"))
	book.Environ = append([]string{
		"ANSIBLE_REMOTE_TMP", "ANSIBLE_ASYNC_DIR", "ANSIBLE_PYTHON_INTERPRETER=" + harness.SystemPython, "ANSIBLE_FORKS=10",
	}, book.Environ...)
	book.MayFail = true
	if s.linked {
		book.Way = harness.Run
	}
	cmd, results = s.PlayCommand(book)
	if s.linked {
		cmd.Args = slices.Insert(cmd.Args, 2, "--ssh", "--report", s.Path("report.json"))
	}
	return cmd, results
}

// start returns the running playbook, and a function that waits for its report.
func (s *site) start(book harness.Playbook) (*harness.Process, func() *harness.Report) {
	cmd, results := s.command(book)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a process group of its own, and no terminal for ssh to ask at
	process := s.Start(cmd)
	return process, func() *harness.Report {
		out := process.Wait()
		// Two sites differ in these.
		text := regexp.MustCompile(fmt.Sprintf(`\b(%d|%d)\b`, s.proxy.Port, s.host.Port)).ReplaceAllString(s.Read(results), "0")
		s.Write(results, strings.ReplaceAll(text, s.host.Dir, "/host"))
		return s.ReadReport(results, out)
	}
}

func (s *site) play(book harness.Playbook) *harness.Report {
	_, wait := s.start(book)
	return wait()
}

// succeed is play for a playbook that must end well.
func (s *site) succeed(book harness.Playbook) *harness.Report {
	s.t.Helper()
	played := s.play(book)
	require.Zero(s.t, played.Exit, "%.3000s\n%s", fmt.Sprint(played.Failed()), played.Stderr)
	return played
}

// report is turbod's own, of the last playbook.
func (s *site) report() (r report.Report) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.Read("report.json")), &r))
	return r
}

// assertWarm checks that the last playbook made at least so many calls, all warm and over links.
func (s *site) assertWarm(calls int) {
	s.t.Helper()
	r := s.report()
	assert.GreaterOrEqual(s.t, r.CallsWarm, calls)
	assert.Empty(s.t, slices.Concat(r.Cold, r.Bypassed))
	for name, host := range r.Hosts {
		assert.NotEqual(s.t, "stock", host.Route, "%s: %s", name, host.Reason)
	}
}

// asStock runs a scenario stock and over the link, side by side, and checks that the results agree.
func asStock(t *testing.T, scenario func(*site) *harness.Report) (linked *site, results *harness.Report) {
	t.Helper()
	stock, linked := newSite(t, false), newSite(t, true)
	var expected *harness.Report
	var both sync.WaitGroup
	both.Go(func() { expected = scenario(stock) })
	both.Go(func() { results = scenario(linked) })
	both.Wait()
	if t.Failed() {
		t.FailNow()
	}
	require.NotEmpty(t, expected.Tasks, "%v", expected.Output)
	for _, difference := range harness.Diff(expected, results) {
		t.Error(difference)
	}
	return linked, results
}

// gate is a task that holds its play, on the controller, until the test has called pass.
func gate(name string) string {
	return fmt.Sprintf(`- {raw: "cd {{ playbook_dir }}; touch %[1]s.reached; until [ -e %[1]s.open ]; do sleep 0.05; done", `+
		"delegate_to: localhost, run_once: true}\n", name)
}

// pass waits for the play to reach a gate, does meanwhile, and lets it go on.
func (s *site) pass(name string, meanwhile func()) {
	s.await(s.Path(name + ".reached"))
	meanwhile()
	s.Write(name+".open", "")
}

func (s *site) await(path string) {
	s.t.Helper()
	s.WaitFor(path, func() bool { _, err := os.Stat(path); return err == nil })
}

// onHost returns the host's processes whose command line has these words.
func (s *site) onHost(words string) (found []reaper.ProcessID) {
	namespace := func(pid int) string { link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid)); return link }
	hosts := namespace(s.host.InitPID())
	for _, p := range reaper.Processes() {
		if hosts != "" && namespace(p.PID) == hosts && strings.Contains(strings.Join(p.Args(), " "), words) {
			found = append(found, p.ProcessID)
		}
	}
	return found
}

// onController returns the sandbox's processes whose command line has these words.
func (s *site) onController(words string) []harness.Proc {
	return slices.DeleteFunc(s.Processes(), func(p harness.Proc) bool { return !strings.Contains(strings.Join(p.Args, " "), words) })
}

const (
	agentWords  = "/turbod agent "
	helperWords = "/turbod helper "
	linkWords   = "/bin/sh -s turbod-link"
)

func (s *site) awaitNoLinks() {
	s.t.Helper()
	s.WaitFor("every helper, link and agent to end", func() bool {
		return len(s.onHost(agentWords))+len(s.onHost(linkWords))+len(s.onController(linkWords))+len(s.onController(helperWords)) == 0
	})
}

func statuses(results []harness.TaskResult) map[string]string {
	byHost := map[string]string{}
	for _, result := range results {
		byHost[result.Host] = result.Status
	}
	return byHost
}

func eachCore(t *testing.T, test func(*testing.T, harness.Environment)) {
	onCores(t, test, "new", "old")
}

// newestCore is eachCore under "make test-remote".
func newestCore(t *testing.T, test func(*testing.T, harness.Environment)) {
	onCores(t, test, []string{"new", "old"}[:sized(1, 2)]...)
}

func onCores(t *testing.T, test func(*testing.T, harness.Environment), names ...string) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.Env(t, name))
		})
	}
}
