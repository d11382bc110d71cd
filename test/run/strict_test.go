package run

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const (
	// nearby stands in for ssh or podman, and runs its command on this machine, without the controller's settings.
	nearby = `#!/bin/sh
[ "$1" != mount ] || exit 1
for last; do :; done
exec env -u TURBO_STRICT /bin/sh -c "$last"
`
	otherConnection = `from ansible.plugins.connection import local
DOCUMENTATION = "name: other"
class Connection(local.Connection):
    pass
`
)

// Row U1.
func TestStrictFailsAModuleThatBypassesTurbodUnlessItsHostIsLeftOut(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Write("connection_plugins/other.py", otherConnection)
		played := s.Play(harness.Playbook{
			Env: env, Way: harness.Run, MayFail: true, Pipelining: true,
			Environ: []string{"ANSIBLE_SSH_EXECUTABLE=" + s.Write("ssh", nearby), "TURBO_REPORT=report.json"},
			Inventory: `
far
spared turbod_ssh={{wanted}} wanted=no
wrong_switch turbod_containers=false
typo turbod_ssh=perhaps
odd ansible_connection=other
odd_spared ansible_connection=other turbod_ssh=false
box ansible_connection=containers.podman.podman turbod_ssh=false ansible_podman_executable=` + s.Write("podman", nearby),
			Plays: `
- hosts: all
  gather_facts: false
  tasks: [{name: each, command: "touch {{ data }}/{{ inventory_hostname }}", ignore_errors: true}]
- hosts: spared
  gather_facts: false
  ignore_errors: true
  tasks:
    - {name: to far, ping: {}, delegate_to: far}
    - {name: lenient, ping: {}, delegate_to: far, environment: {TURBO_STRICT: no}}
- hosts: far
  gather_facts: false
  tasks: [{name: to spared, ping: {}, delegate_to: spared}, {name: no module, raw: "true"}]
`,
		})
		assert.Zero(t, played.Exit, played.Output)
		failures := map[string]string{
			"far":          "--ssh is not set. To allow that, set turbod_ssh: false for the host.",
			"wrong_switch": "--ssh is not set",
			"typo":         "turbod_ssh is not valid: use true or false",
			"odd":          "TURBO_STRICT is set and this call would run cold: the connection is other",
			"box":          "--containers is not set. To allow that, set turbod_containers: false for the host.",
		}
		require.Len(t, played.All("each"), 7)
		for _, task := range played.All("each") {
			if want, fails := failures[task.Host]; fails {
				assert.Contains(t, task.Result["msg"], want, task.Host)
				assert.NoFileExists(t, s.Data+"/"+task.Host)
			} else {
				assert.FileExists(t, s.Data+"/"+task.Host, task.Result)
			}
		}
		assert.Contains(t, played.Task("to far").Result["msg"], "--ssh is not set")
		for _, name := range []string{"lenient", "to spared"} {
			assert.Equal(t, "pong", played.Task(name).Result["ping"], name)
		}
		assert.ElementsMatch(t, []string{"ssh_off 4", "host_off 3", "other_connection 1", "containers_off 1"}, counts(readReport(t, s).Bypassed))
		assert.Contains(t, s.Read("report.json"), "Add --containers")
	})
}

// Row U1.
func TestStrictFailsACommandThatNeverLoadsTheHook(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	s.Setenv("TURBO_STRICT", "1")
	ping := []string{env.Program("ansible"), "localhost", "-m", "ping"}
	out := s.Turbod(append([]string{"run", "env", "-u", "ANSIBLE_VARS_PLUGINS", "-u", "ANSIBLE_BECOME_PLUGINS"}, ping...)...)
	assert.Contains(t, out.Stdout, "pong")
	assert.Equal(t, 1, out.Exit)
	assert.Contains(t, out.Stderr, "turbod: TURBO_STRICT is set, and no Ansible command loaded turbod's hook")

	out = s.Turbod(append([]string{"run", "env", harness.Turbod(t), "run"}, ping...)...)
	assert.Zero(t, out.Exit, out)
	assert.NotContains(t, out.Stderr, "turbod:", "no summary was asked for")
	assert.Equal(t, 7, s.Turbod("run", "sh", "-c", "exit 7").Exit)
	for _, command := range []string{"ansible-galaxy install x", "ansible-playbook --version", "ansible-runner start job"} {
		name, args, _ := strings.Cut(command, " ")
		assert.Zero(t, s.Turbod(append([]string{"run", s.Write("bin/"+name, "#!/bin/sh\n")}, strings.Fields(args)...)...).Exit, command)
	}
}

// Row U2.
func TestTheClientAsInterpreterOfAnotherConnectionIsNoBypass(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Write("connection_plugins/other.py", otherConnection)
		played := s.Play(harness.Playbook{
			Env: env, Way: harness.Run, Pipelining: true,
			Environ: []string{
				"ANSIBLE_SSH_EXECUTABLE=" + s.Write("ssh", nearby), "TURBO_SUMMARY=yes", "TURBO_REPORT=report.json",
				"TURBO_PYTHON=" + env.Python, "TURBO_TTL=10m",
			},
			Inventory: "far ansible_python_interpreter={{client}}\nodd ansible_connection=other ansible_python_interpreter=" + harness.Client(t),
			Vars:      map[string]any{"client": harness.Client(t)},
			Plays: `
- hosts: odd
  gather_facts: false
  tasks:
    - ping:
    - {ping: {}, delegate_to: far}
    - {name: cold, ping: {}, delegate_to: far, environment: {TURBO_MODE: "off"}, ignore_errors: true}
`,
		})
		assert.Equal(t, 2, calls(s))
		assert.Contains(t, played.Task("cold").Result["msg"], "TURBO_STRICT is set", "the host's client must hear of it")
		r := readReport(t, s)
		assert.Equal(t, []int{3, 0, 0}, []int{r.CallsByInterpreter, r.CallsBypassed, r.CallsCold})
		assert.Contains(t, played.Stderr, "turbod: 3 calls had turbo-client as the interpreter")
		assert.NotRegexp(t, "bypassed|hint", played.Stderr)
	})
}
