//go:build backends

package install

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// Nothing here names a Python: the environment only keeps the daemons in the sandbox.
const rolePlay = `
- hosts: all
  gather_facts: false
  roles: [{role: turbod.core.install, turbod_prefix: "{{ sandbox }}/{{ inventory_hostname }}/prefix"}]

- hosts: all
  gather_facts: false` + remoteSettings + `
  environment: "{{ as_root }}"
  tasks:
    - {name: which, which_python: }
    - {name: which, which_python: , become: true, become_user: nobody, environment: "{{ as_nobody }}"}
    - {name: which, which_python: , async: 200, poll: 1}
    - name: which, as a command
      command: "{{ ansible_python_interpreter }} -c 'import sys; print(sys.prefix)'"
    - include_role: {name: turbod.core.install}
      vars: {turbod_prefix: "{{ home }}/prefix"}
`

func TestRoleKeepsTheHostsPython(t *testing.T) {
	t.Parallel()
	sshd := backend.Must(t, backend.StartSSHD)
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSandbox(t)
			s.Install(whichPython)
			makeRemoteHome(t, s, "target")
			python, prefix, variables := harness.SystemPython, "/usr", "" // As discovery finds it.
			if name == "new" {
				prefix = s.Dir + "/venv"
				python = prefix + "/bin/python"
				variables = "ansible_python_interpreter=" + python
				succeed(t, s, harness.SystemPython, "-m", "venv", "--without-pip", prefix)
			}
			report := s.Play(harness.Playbook{
				Env: harness.Env(t, name), Plays: rolePlay, Pipelining: true,
				Inventory: sshHost(sshd, "target", variables),
				Environ: []string{
					"ANSIBLE_PYTHON_INTERPRETER", "ANSIBLE_INTERPRETER_PYTHON_FALLBACK=" + harness.SystemPython,
					"ANSIBLE_COLLECTIONS_PATH=" + harness.Root(t) + "/collection", "PYTHONDONTWRITEBYTECODE=1",
					"PATH=" + harness.Bin(t) + ":/usr/bin:/bin",
				},
			})

			require.Len(t, report.All("which"), 3)
			for _, task := range report.All("which") {
				assert.Equal(t, prefix, task.Result["prefix"])
				assert.Contains(t, task.Result["python"], python) // Discovery may add a minor version.
			}
			assert.Equal(t, prefix, report.Task("which, as a command").Result["stdout"])
			assert.Equal(t, 1, remoteCalls(t, s, "target", "nobody"))
			assert.Greater(t, remoteCalls(t, s, "target", "root"), 3)

			again := false
			for _, task := range report.Tasks {
				assert.False(t, again && task.Status == "changed", "the second run changed something in %q", task.Name)
				again = again || task.Name == "which, as a command"
			}
		})
	}
}

func TestRoleExplainsWhatItCannotDo(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	report := s.Play(harness.Playbook{
		Env: harness.Env(t, "old"), Pipelining: true, MayFail: true,
		Plays: "- {hosts: all, gather_facts: false, roles: [turbod.core.install]}",
		Inventory: "no_binaries turbod_source=" + s.Data + "\n" +
			"relative_prefix turbod_prefix=opt\n" +
			"old_python ansible_python_interpreter=" + harness.Env(t, "py3.7").Python + "\n" +
			"[all:vars]\nansible_connection=local\nturbod_prefix=" + s.Dir + "/prefix\n",
		Environ: []string{"ANSIBLE_COLLECTIONS_PATH=" + harness.Root(t) + "/collection", "PYTHONDONTWRITEBYTECODE=1"},
	})
	messages := map[string]any{}
	for _, task := range report.Tasks {
		if task.Status != "skipped" {
			messages[task.Host] = task.Result["msg"]
		}
	}
	assert.Contains(t, messages["no_binaries"], s.Data+" has no turbod and turbo-client for "+runtime.GOARCH)
	assert.Contains(t, messages["relative_prefix"], "turbod_prefix must be an absolute path")
	assert.Contains(t, messages["old_python"], "its tasks run as before")
	assert.Len(t, report.Failed(), 2)
	_, err := os.Stat(s.Dir + "/prefix")
	assert.ErrorIs(t, err, os.ErrNotExist)
}
