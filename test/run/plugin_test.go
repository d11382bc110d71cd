package run

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func calls(s *harness.Sandbox) (n int) {
	for _, daemon := range s.List() {
		n += daemon.Calls
	}
	return n
}

func TestTheHooksUnitTests(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		cmd := s.Command(env.Python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", harness.Root(t)+"/collection/tests")
		cmd.Env = s.Environ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
		out := s.Run(cmd)
		assert.Zero(t, out.Exit, out)
	})
}

const likeStock = `
- name: variables
  command: "{{ ansible_python_interpreter }} -Sc 'print(1)' {{ ansible_connection }}"
  when: ansible_connection == 'local'
- name: environment
  shell: env | sort
  environment: &awkward {AWKWARD: "it's \"$HOME\" \\ ` + "`id`" + `\né && sleep 0", EMPTY: ""}
# Before async, whose wrapper removes its directory some seconds after the task.
- name: the task's directory
  command: ls {{ sandbox }}/home/.ansible/tmp
- name: pipelined
  command: ls {{ sandbox }}/home/.ansible/tmp
  vars: {ansible_pipelining: true}
- name: off, with an interpreter that reads its input
  ping:
  environment: {TURBO_MODE: off, TURBO_STRICT: no}
  vars: {ansible_python_interpreter: "{{ sandbox }}/work/reader"}
- name: async
  shell: env | sort
  environment: *awkward
  async: 120
  poll: 1
  vars: {volatile: [ansible_job_id, results_file]}
- name: killed
  shell: kill -9 $PPID
  ignore_errors: true
- name: no interpreter
  command: "true"
  vars: {ansible_python_interpreter: /no/such/python}
  ignore_errors: true
- name: raw
  raw: echo ~ "${TURBO_HANDOVER-}${TURBO_CLIENT-}${ANSIBLE_VARS_PLUGINS-}${ANSIBLE_BECOME_PLUGINS-}"
`

func TestLocalTasksAreWarmAndLikeStock(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		book := harness.Playbook{Env: env, Tasks: likeStock, Environ: []string{"TURBO_STRICT=1", "TURBO_TTL=10m", "TURBO_PYTHON=/bin/false", "ANSIBLE_PIPELINING"}}
		sandbox := func() *harness.Sandbox {
			s := harness.NewSandbox(t)
			s.Write("reader", "#!/bin/sh\nread -r line\nexec "+env.Python+" \"$@\"\n")
			return s
		}
		stock := sandbox().Play(book)
		require.Contains(t, stock.Task("environment").Result["stdout"], "AWKWARD=it's \"$HOME\"")

		s := sandbox()
		book.Way = harness.Run
		warm := s.Play(book)
		assert.Empty(t, harness.Diff(stock, warm))
		assert.GreaterOrEqual(t, calls(s), 8, "six modules, and async's status and clean-up")
		assert.NotContains(t, warm.Stderr, "turbod:", "the closing line is for terminals")
	})
}

// With the collection on its own, TURBO_CLIENT can name a client that keeps count.
func TestInstalledCollectionCallsDaemonsItself(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		require.NoError(t, os.CopyFS(s.Path("installed/ansible_collections/turbod"), os.DirFS(harness.Root(t)+"/collection/ansible_collections/turbod")))
		s.Write("installed/ansible_collections/acme/demo/plugins/modules/which.py", `import sys
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(python=sys.executable)
`)
		s.Write("ansible.cfg", "[defaults]\ncollections_path = installed\nconnection_plugins = installed/ansible_collections/turbod/core/plugins/connection\n")
		client := s.Write("client", "#!/bin/sh\necho \"$1\" >> "+s.Path("starts")+"\nexec "+harness.Client(t)+" \"$@\"\n")
		report := s.Play(harness.Playbook{
			Env: env, Hosts: 1, Args: []string{"-vvvv"},
			Environ: []string{"TURBO_CLIENT=" + client, "TURBO_STRICT=1", "TURBO_TTL=10m", "ANSIBLE_PYTHON_INTERPRETER=auto_silent", "ANSIBLE_PIPELINING"},
			Tasks: `
- {name: discovered, acme.demo.which: {}}
- {name: delegated, acme.demo.which: {}, delegate_to: localhost}
- {name: by name, acme.demo.which: {}, vars: {ansible_connection: turbod.core.local}}
- {name: bad setting, acme.demo.which: {}, environment: {TURBO_TTL: soon}, ignore_errors: true}
- {name: files, copy: {content: text, dest: "{{ data }}/file"}}
`,
		})
		assert.Contains(t, report.Task("discovered").Result["python"], "/bin/python3")
		assert.NotEqual(t, env.Python, report.Task("discovered").Result["python"])
		assert.Equal(t, env.Python, report.Task("delegated").Result["python"])
		assert.Contains(t, report.Task("bad setting").Result["msg"], "TURBO_TTL is not valid")
		assert.Equal(t, 5, calls(s))
		assert.Regexp(t, `^(--turbod-started\n)+$`, s.Read("starts"), "the hook starts each client itself")
		if env.Core >= 19 { // older discovery runs a script
			assert.Equal(t, strings.Count(report.Stdout, "> EXEC /bin/sh"), strings.Count(report.Stdout, "> no shell was started"))
		}
		left, err := os.ReadDir(s.Home + "/.ansible/tmp")
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

// The execution environment's variable, old or new, in a project that has its own collections_path.
func TestOneVariableTurnsItOnWithoutTheWrapper(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := newProject(t, "")
		require.NoError(t, os.CopyFS(s.Path("image/ansible_collections/turbod"), os.DirFS(harness.Root(t)+"/collection/ansible_collections/turbod")))
		plugins := s.Path("image/ansible_collections/turbod/core/plugins")
		s.Setenv("PATH", harness.Bin(t)+":/usr/bin:/bin")
		s.Setenv("TURBO_REPORT", s.Path("report.json"))
		run := func(variable string, argv ...string) string {
			t.Helper()
			cmd := s.Command(env.Program(argv[0]), argv[1:]...)
			cmd.Env = s.Environ(variable)
			out := s.Run(cmd)
			require.Zero(t, out.Exit, out)
			return out.Stdout + out.Stderr
		}
		s.Write("plain.yml", "- {hosts: localhost, gather_facts: false, tasks: [acme.demo.which: {}]}\n")
		adHoc := []string{"ansible", "localhost", "-m", "acme.demo.which"}

		assert.Contains(t, run("ANSIBLE_CONNECTION_PLUGINS="+plugins+"/connection", "ansible-playbook", "plain.yml"), "copy=project")
		assert.Equal(t, 1, readReport(t, s).CallsWarm)
		assert.Contains(t, run("ANSIBLE_CONNECTION_PLUGINS="+plugins+"/connection", adHoc...), "project")
		assert.Equal(t, 2, calls(s))

		s.Setenv("TURBO_SUMMARY", "yes")
		assert.Contains(t, run("ANSIBLE_VARS_PLUGINS="+plugins+"/vars", append(adHoc, "-a", "echo={{from_plugin}}")...), "turbod: 1 call warm, 0 cold\n")
		s.Write("ansible.cfg", "[defaults]\ncollections_path = own:image\nvars_plugins_enabled = host_group_vars, turbod.core.hook\n")
		s.Setenv("ANSIBLE_LOCALHOST_WARNING", "no")
		out := run("ANSIBLE_INVENTORY_UNPARSED_WARNING=no", "ansible-playbook", "plain.yml")
		assert.Contains(t, out, "turbod: 1 call warm, 0 cold\n")
		assert.NotContains(t, out, "WARNING")
	})
}

const neighbours = `
- {name: subclass, ping: {}, vars: {ansible_connection: acme.demo.child, turbod_ssh: false}}
- {name: short name, ping: {}}
- {name: full name, ping: {}, vars: {ansible_connection: ansible.builtin.local}}
- {name: environment, shell: env | sort}
`

// Other plugins, callbacks and the log must not be able to tell that turbod is there.
func TestOtherPluginsSeeStockAnsible(t *testing.T) {
	t.Parallel()
	const child = `from ansible.plugins.connection import local
DOCUMENTATION = "name: child"
class Connection(local.Connection):
    def exec_command(self, cmd, in_data=None, sudoable=True):
        print(local.__file__, local.Connection.__mro__, file=open("seen", "w"))
        return super().exec_command(cmd, in_data, sudoable)
`
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		play := func(way harness.Way) (*harness.Sandbox, *harness.Report, []string) {
			s := harness.NewSandbox(t)
			s.Write("collections/ansible_collections/acme/demo/plugins/connection/child.py", child)
			s.Write("connection_plugins/unused.py", child)
			s.Write("callback_plugins/names.py", `from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    def v2_runner_on_ok(self, result):
        print((getattr(result, "task", None) or result._task).connection, file=open("names", "a"))
`)
			report := s.Play(harness.Playbook{Env: env, Way: way, Tasks: neighbours, Environ: []string{
				"TURBO_STRICT=1", "TURBO_TTL=10m", "ANSIBLE_LOG_PATH=" + s.Path("log"), "ANSIBLE_LOG_VERBOSITY=3",
			}})
			log := regexp.MustCompile(`ansible-tmp-[\d.-]+|tb-\w+`).ReplaceAllString(s.Read("log"), "")
			return s, report, regexp.MustCompile(`> (EXEC|ESTABLISH) .*`).FindAllString(log, -1)
		}
		stockBox, stock, stockLog := play(harness.Stock)
		s, warm, log := play(harness.Run)
		assert.Empty(t, harness.Diff(stock, warm))
		assert.Equal(t, 3, calls(s), "all but the subclass")
		assert.Equal(t, stockBox.Read("seen"), s.Read("seen"))
		assert.Len(t, strings.Fields(s.Read("names")), 4)
		assert.Equal(t, stockBox.Read("names"), s.Read("names"))
		assert.Equal(t, stockLog, log)
		assert.Equal(t, env.Core >= 17, len(log) > 0, "older releases have no ANSIBLE_LOG_VERBOSITY")
	})
}

func TestAUsersOwnLocalPluginStillWins(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := newProject(t, "")
		s.Write("links/local.py", s.Read("links/far.py"))
		s.Setenv("TURBO_STRICT", "no")
		out := s.Turbod("run", env.Program("ansible"), "localhost", "-m", "ping")
		assert.Contains(t, out.Stdout, "from afar", out)
	})
}
