package run

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/harness"
)

const whichModule = `from ansible.module_utils.basic import AnsibleModule
AnsibleModule({"echo": {}}).exit_json(copy=%q)
`

// projectFiles are a project that works only if Ansible obeys every line of its ansible.cfg.
var projectFiles = map[string]string{
	"ansible.cfg": `[defaults]
Collections_Path: /nowhere:own ; comment
connection_plugins = links
callback_plugins = printers
vars_plugins = variables
become_plugins = ladders
stdout_callback = terse
interpreter_python = auto_silent
`,
	"own/ansible_collections/acme/demo/plugins/modules/which.py": fmt.Sprintf(whichModule, "project"),
	"links/far.py": `from ansible.plugins.connection import ConnectionBase
class Connection(ConnectionBase):
    transport = "far"
    _connect = close = put_file = fetch_file = lambda *args: None
    def exec_command(self, cmd, in_data=None, sudoable=True):
        return 0, b'{"ping": "from afar"}', b""
`,
	"printers/terse.py": `from ansible.plugins.callback import CallbackBase
DOCUMENTATION = "{name: terse, extends_documentation_fragment: [default_callback, result_format_callback]}"
class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "terse"
    def v2_runner_on_ok(self, result, **_):
        fields = getattr(result, "result", None) or result._result
        self._display.display("terse " + " ".join(f"{key}={fields[key]}" for key in ("copy", "ping", "msg") if key in fields))
    v2_runner_on_failed = v2_runner_on_ok
`,
	"variables/first.py": `from ansible.plugins.vars import BaseVarsPlugin
class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        found = {"from_plugin": "yes"}
        if [entity.name for entity in entities] == ["all"]:  # the first that Ansible asks about
            found["for_all"] = "yes"
        return found
`,
	"ladders/step.py": `from ansible.plugins.become import BecomeBase
DOCUMENTATION = "{name: step, options: {become_user: {default: root}, become_pass: {}}}"
class BecomeModule(BecomeBase):
    name = "step"
    def build_become_command(self, cmd, shell):
        super().build_become_command(cmd, shell)
        return "env STEPPED=yes " + self._build_success_command(cmd, shell)
`,
	"local.yml": `- hosts: localhost
  gather_facts: false
  vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  tasks:
    - acme.demo.which: {echo: "{{ from_plugin }} {{ for_all }}"}
    - {ping: {}, vars: {ansible_connection: far, turbod_ssh: false}}
    - shell: test "$STEPPED$TURBO_HANDOVER$TURBO_CLIENT$ANSIBLE_VARS_PLUGINS$ANSIBLE_BECOME_PLUGINS" = yes
      become: true
      become_method: step
`,
}

// newProject writes the project to dir. The user has another copy of its collection installed.
func newProject(t *testing.T, dir string) *harness.Sandbox {
	t.Helper()
	s := harness.NewSandbox(t)
	for name, text := range projectFiles {
		s.Write(dir+name, text)
	}
	s.Write(s.Home+"/.ansible/collections/ansible_collections/acme/demo/plugins/modules/which.py", fmt.Sprintf(whichModule, "installed"))
	s.Setenv("TURBO_STRICT", "1")
	s.Setenv("TURBO_TTL", "10m")
	s.Setenv("ANSIBLE_BECOME_ALLOW_SAME_USER", "yes")
	return s
}

func readReport(t *testing.T, s *harness.Sandbox) (r report.Report) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(s.Read("report.json")), &r))
	return r
}

// playProject runs script under the wrapper, and checks that it played the project's local.yml warm.
func playProject(t *testing.T, s *harness.Sandbox, script string) {
	t.Helper()
	out := s.Turbod("run", "--report", "report.json", "sh", "-ec", script)
	require.Zero(t, out.Exit, out)
	assert.Contains(t, out.Stdout, "terse copy=project")
	assert.Contains(t, out.Stdout, "terse ping=from afar")
	assert.NotContains(t, out.Stdout+out.Stderr, "Skipping plugin")
	counts := readReport(t, s)
	assert.GreaterOrEqual(t, counts.CallsWarm, 2)
	assert.Equal(t, []any{0, 1}, []any{counts.CallsCold, counts.CallsBypassed})
	assert.Empty(t, counts.Degraded)
}

func TestAProjectKeepsItsConfigurationHoweverItIsStarted(t *testing.T) {
	t.Parallel()
	const awkward = "a:b/"
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		for name, c := range map[string]struct{ dir, script string }{
			"a virtualenv, and an awkward directory": {awkward, `. "$VENV/bin/activate"; cd '` + awkward + `'; ansible-playbook local.yml`},
			"a shebang with -E, and a list of hosts": {"project/", `cd project; (echo "#!$VENV/bin/python -E"; tail -n +2 "$VENV/bin/ansible-playbook") > ../ansible-playbook
				chmod +x ../ansible-playbook; "$PWD/../ansible-playbook" -i localhost, -c local local.yml`},
			"ansible-pull": {"project/", `cd project; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; cd ..
				ANSIBLE_PYTHON_INTERPRETER=$VENV/bin/python "$VENV/bin/ansible-pull" -U "$PWD/project" -d "$PWD/pulled" -i localhost,`},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newProject(t, c.dir)
				s.Setenv("VENV", env.Dir)
				playProject(t, s, c.script)
			})
		}
	})
}

// With a list of hosts, Ansible first looks for vars plugins when it needs their answers.
func TestAdHocKeepsTheProjectsConfiguration(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := newProject(t, "a:b $HOME/")
		out := s.Turbod("run", "sh", "-c", `cd a:*; exec "$@"`, "sh", env.Program("ansible"), "all", "-i", "localhost,", "-c", "local",
			"-e", "ansible_python_interpreter="+env.Python, "-m", "acme.demo.which", "-a", "echo={{for_all}}")
		assert.Contains(t, out.Stdout, `"copy": "project"`, out)
		assert.Equal(t, 1, calls(s))
	})
}

func TestGalaxyInstallsWhereItWouldWithoutUs(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Write("project/ansible.cfg", "[defaults]\ncollections_path = own\ncollections_scan_sys_path = no\n")
		s.Write("source/galaxy.yml", "{namespace: acme, name: demo, version: 1.0.0, readme: README.md, authors: [nobody]}")
		s.Write("source/README.md", "")
		out := s.Turbod("run", "sh", "-c", `cd project; "$0" collection install --offline ../source`, env.Program("ansible-galaxy"))
		require.Zero(t, out.Exit, out)
		assert.FileExists(t, s.Path("project/own/ansible_collections/acme/demo/MANIFEST.json"))
	})
}

func TestTheUsersOwnPluginVariablesStand(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := newProject(t, "")
		require.NoError(t, os.Rename(s.Path("variables"), s.Path("moved")))
		s.Setenv("ANSIBLE_VARS_PLUGINS", s.Path("moved"))
		// One run inside another, too.
		out := s.Turbod("run", "--summary", harness.Turbod(t), "run", env.Program("ansible"), "localhost", "-m", "shell", "-a", "echo {{from_plugin}} $ANSIBLE_VARS_PLUGINS.")
		assert.Contains(t, out.Stdout, "yes "+s.Path("moved")+".\n", out)
		assert.Equal(t, 1, strings.Count(out.Stderr, "turbod: 1 call warm, 0 cold\n"), out)
	})
}
