//go:build backends

package run

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const becoming = `
- hosts: localhost
  gather_facts: false
  become: true
  become_user: nobody
  environment:
    TURBO_RUNTIME_DIR: "{{ sandbox }}/nobody/run"
    AWKWARD: "it's \"$HOME\"\n"
  vars:
    ansible_remote_tmp: "{{ sandbox }}/nobody/tmp"
    ansible_async_dir: "{{ sandbox }}/nobody/async"
    ansible_system_tmpdirs: ["{{ sandbox }}/tmp"]
    probe: echo "$(id -un) $AWKWARD$TURBO_RUN_PYTHON$TURBO_RUN_NAME$TURBO_RUN_OWNER."
  tasks:
    - {name: sudo, shell: "{{ probe }}"}
    - {name: pipelined, shell: "{{ probe }}", vars: {ansible_pipelining: true}}
    - name: su
      shell: "{{ probe }}"
      become_method: su
      become_flags: -s /bin/sh
    - {name: async, shell: "{{ probe }}", async: 120, poll: 1}
`

func playBecoming(t *testing.T, s *harness.Sandbox, env harness.Environment, turbod string, environ ...string) string {
	t.Helper()
	require.Zero(t, os.Getuid(), "this test must run as root")
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(s.Dir+"/nobody", 0o700))
	require.NoError(t, os.Chown(s.Dir+"/nobody", uid, -1))

	cmd, results := s.PlayCommand(harness.Playbook{Env: env, Way: harness.Run, Python: harness.SystemPython, Plays: becoming, Environ: environ})
	cmd.Path = turbod
	report, last := playOnTerminal(t, s, cmd, results)
	require.Len(t, report.Tasks, 4)
	for _, task := range report.Tasks {
		assert.Equal(t, "nobody it's \"$HOME\"\n.", task.Result["stdout"], task.Name)
	}
	return last
}

func TestBackendsBecomeRunsWarm(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		assert.Regexp(t, `^turbod: ([6-9]|\d\d) calls warm, 0 cold$`, playBecoming(t, harness.NewSandbox(t), env, harness.Turbod(t)))
	})
}

func TestBackendsBecomeUserWhoCannotRunTheClient(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		require.NoError(t, os.Mkdir(s.Path("private"), 0o700))
		require.NoError(t, exec.Command("cp", harness.Turbod(t), harness.Client(t), s.Path("private")).Run())
		assert.Regexp(t, `^turbod: 0 calls warm, \d+ cold \(\d+: the task's user cannot run turbo-client\)$`,
			playBecoming(t, s, env, s.Path("private/turbod"), "TURBO_STRICT"))
	})
}

func TestBackendsARunHoldsAnotherUsersDaemon(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	require.NoError(t, os.Mkdir(s.Dir+"/nobody", 0o700))
	require.NoError(t, exec.Command("chown", "nobody", s.Dir+"/nobody").Run())
	header, _, _ := strings.Cut(becoming, "  tasks:")
	report := s.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: harness.Run, Python: harness.SystemPython, Plays: header + `  tasks:
    - ping:
    - {name: list, command: ` + harness.Turbod(t) + ` list --json}
`})
	assert.Regexp(t, `"held_by": \[\s+\d+\s+\]`, report.Task("list").Result["stdout"])
}

func TestBackendsStrictNoticesBecomeUnderAnUnknownShell(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Setenv("ANSIBLE_BECOME_ALLOW_SAME_USER", "yes")
		argv := []string{"run", "--summary", env.Program("ansible"), "localhost", "-b", "-m", "ping", "-e", "ansible_shell_executable=/bin/zsh"}
		out := s.Turbod(argv...)
		assert.Zero(t, out.Exit, out)
		assert.Contains(t, out.Stderr, "turbod: 0 calls warm, 1 cold (1: the shell command has an unusual form)")
		s.Setenv("TURBO_STRICT", "1")
		out = s.Turbod(argv...)
		assert.NotZero(t, out.Exit)
		assert.Contains(t, out.Stdout, "TURBO_STRICT is set and this call would run cold: the shell command has an unusual form")
	})
}
