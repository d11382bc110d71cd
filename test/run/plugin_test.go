package run

import (
	"os"
	"path/filepath"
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

func onBothCores(t *testing.T, test func(*testing.T, harness.Environment)) {
	t.Helper()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.Env(t, name))
		})
	}
}

func TestPluginUtils(t *testing.T) {
	t.Parallel()
	s, root := harness.NewSandbox(t), harness.Root(t)
	out := s.Run(s.Command(harness.Env(t, "old").Python, "-B", root+"/test/run/testdata/test_plugin_utils.py", root))
	assert.Zero(t, out.Exit, out)
}

const likeStock = `
- name: variables
  command: "{{ ansible_python_interpreter }} -Sc 'print(1)' {{ ansible_connection }}"
  when: ansible_connection == 'local'
- name: environment
  shell: env | sort
  environment: &awkward {AWKWARD: "it's \"$HOME\" \\ ` + "`id`" + `\né && sleep 0", EMPTY: ""}
# Before async, whose wrapper removes its directory some seconds after the task.
- name: pipelining turned off
  command: ls {{ sandbox }}/home/.ansible/tmp
  vars: {ansible_pipelining: false}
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
  raw: echo ~ "${TURBO_RUN-}${TURBO_CLIENT-}${ANSIBLE_CONNECTION_PLUGINS-}"
`

func TestLocalTasksAreWarmAndLikeStock(t *testing.T) {
	t.Parallel()
	onBothCores(t, func(t *testing.T, env harness.Environment) {
		book := harness.Playbook{Env: env, Tasks: likeStock, Environ: []string{"TURBO_STRICT=1", "TURBO_TTL=10m", "TURBO_PYTHON=/bin/false", "ANSIBLE_PIPELINING"}}
		stock := harness.NewSandbox(t).Play(book)
		require.Contains(t, stock.Task("environment").Result["stdout"], "AWKWARD=it's \"$HOME\"")

		s := harness.NewSandbox(t)
		book.Way = harness.Run
		warm := s.Play(book)
		assert.Empty(t, harness.Diff(stock, warm))
		assert.GreaterOrEqual(t, calls(s), 7, "five modules, and async's status and clean-up")
		assert.NotContains(t, warm.Stderr, "turbod:", "the closing line is for terminals")
		left, err := filepath.Glob(s.Tmp + "/turbod-run-*")
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

// With the collection on its own, TURBO_CLIENT can name a client that keeps count.
func TestInstalledCollectionCallsDaemonsItself(t *testing.T) {
	t.Parallel()
	onBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		require.NoError(t, os.CopyFS(s.Path("installed/ansible_collections/turbod"), os.DirFS(harness.Root(t)+"/collection/ansible_collections/turbod")))
		s.Write("installed/ansible_collections/acme/demo/plugins/modules/which.py", `import sys
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(python=sys.executable)
`)
		s.Write("ansible.cfg", "[defaults]\ncollections_path = installed\nconnection_plugins = installed/ansible_collections/turbod/core/plugins/connection\n")
		client := s.Write("client", "#!/bin/sh\necho >> "+s.Path("starts")+"\nexec "+harness.Client(t)+" \"$@\"\n")
		report := s.Play(harness.Playbook{
			Env: env, Hosts: 1, Args: []string{"-vvv"},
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
		assert.Len(t, s.Read("starts"), 3, "one client to start each daemon, and one for the bad setting")
		assert.NotRegexp(t, `PUT .*AnsiballZ_`, report.Stdout, "pipelining is on unless the user says otherwise")
		for line := range strings.Lines(report.Stdout) {
			if strings.Contains(line, "> EXEC /bin/sh") && env.Core >= 19 { // older discovery runs a script
				t.Errorf("a shell was started: %s", line)
			}
		}
		left, err := os.ReadDir(s.Home + "/.ansible/tmp")
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}
