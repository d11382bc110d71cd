//go:build backends

package guest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// shellCall runs script as a shell task would, with via before the client.
func shellCall(t *testing.T, s *harness.Sandbox, via []string, script string, environ ...string) *exec.Cmd {
	payload := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.command"})
	call := s.CallCommand(harness.Call{
		Payload: payload, Args: harness.Args{"_raw_params": script, "_uses_shell": true}, Stdin: true,
		Python: harness.SystemPython, Environ: append([]string{"TURBO_TTL=10m"}, environ...),
	})
	cmd := s.Command(via[0], slices.Concat(via[1:], call.Args)...)
	cmd.Env, cmd.Stdin = call.Env, call.Stdin
	return cmd
}

// The cgroups are real, and the test signals their processes as systemd would.
func TestEndOfOneJobSparesAnothersModule(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	cgroup := s.NewCgroup()
	t.Cleanup(func() { s.Turbod("stop", "--all") })
	in := func(unit string) []string {
		require.NoError(t, os.MkdirAll(cgroup+"/"+unit, 0o755))
		return []string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, cgroup + "/" + unit}
	}
	job := append(in("first.scope"), "sleep", "600")
	s.Start(s.Command(job[0], job[1:]...))
	s.WaitFor("the first job", func() bool { return s.Read(cgroup+"/first.scope/cgroup.procs") != "" })
	for range 2 {
		require.Zero(t, s.Run(shellCall(t, s, in("first.scope"), "true")).Exit)
	}
	require.Equal(t, 2, s.List()[0].Calls, "a job is served by its own daemon")

	other := s.Start(shellCall(t, s, in("second.scope"), "touch began; until [ -e go ]; do sleep 0.05; done"))
	s.WaitFor("the module", func() bool { _, err := os.Stat(s.Path("began")); return err == nil })
	for _, word := range strings.Fields(s.Read(cgroup + "/first.scope/cgroup.procs")) {
		pid, err := strconv.Atoi(word)
		require.NoError(t, err)
		_ = syscall.Kill(pid, syscall.SIGTERM) // It may have ended with another.
	}
	s.WaitFor("the first job to end", func() bool { return s.Read(cgroup+"/first.scope/cgroup.procs") == "" })
	s.Write("go", "")
	assert.EqualValues(t, 0, other.Wait().JSON(t)["rc"])
	assert.Empty(t, s.Events(protocol.EventCold), "the second job has a daemon of its own")
}

func TestInheritableWakeAlarmDoesNotMakeACallCold(t *testing.T) {
	t.Parallel()
	with := func(capabilities string) []string {
		return []string{"setpriv", "--inh-caps=" + capabilities, "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	for _, order := range [][]string{{"+wake_alarm", "-all"}, {"-all", "+wake_alarm"}} {
		s := harness.NewSandbox(t)
		require.NoError(t, os.Chown(s.RuntimeDir, 65534, 65534))
		for _, capabilities := range order {
			out := s.Run(shellCall(t, s, with(capabilities), "true"))
			assert.Zero(t, out.Exit, out)
		}
		out := s.Run(shellCall(t, s, with("+net_raw"), "grep CapInh /proc/self/status"))
		assert.Contains(t, out.Stdout, "0000000000002000", "any other still counts")
	}
}

// hideUmask puts a copy of a process's status, without that line, in the place of the real one.
const hideUmask = `grep -v Umask /proc/%[1]s/status >status.%[1]s && mount --bind status.%[1]s /proc/%[1]s/status`

func TestKernelThatShowsNoUmask(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	hidingOwn := fmt.Sprintf(hideUmask, "$$") + ` && exec "$@"`
	daemon := s.Start(s.Command("unshare", "--mount", "sh", "-c", hidingOwn, "sh",
		harness.Turbod(t), "serve", "--collection", "ansible.builtin", "--ttl", "10m"))
	s.WaitFor("the daemon", func() bool { return len(s.Events(protocol.EventStart)) > 0 })
	beside := []string{"nsenter", "--mount", "--target", strconv.Itoa(daemon.PID), "env", "-C", s.Work}

	out := s.Run(shellCall(t, s, append(beside, "sh", "-c", "umask 027 && "+hidingOwn, "sh"), "umask"))
	assert.Equal(t, "0027", out.JSON(t)["stdout"], out)

	// A task's arguments are templated in the very process that calls the daemon.
	book, results := s.PlayCommand(harness.Playbook{Env: harness.Env(t, "new"), Way: harness.Run, Tasks: `
- name: umask
  shell: "umask {{ lookup('pipe', '` + fmt.Sprintf(hideUmask, "$PPID") + `') }}"
`})
	cmd := s.Command(beside[0], slices.Concat(beside[1:], []string{"sh", "-c", `umask 023 && exec "$@"`, "sh"}, book.Args)...)
	cmd.Env = book.Env
	assert.Equal(t, "0023", s.ReadReport(results, s.Run(cmd)).Task("umask").Result["stdout"])
	assert.Equal(t, 2, s.List()[0].Calls)
}

func TestKernelThatShowsNoUmaskOverTheLink(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	m := newMachine(t)
	m.shell("mkdir /var/hiding")
	hiding := "#!/bin/sh\numask 027 && cd /var/hiding && " + fmt.Sprintf(hideUmask, "$$") + ` && exec /var/turbod/turbo-client "$@"` + "\n"
	require.NoError(t, os.WriteFile(m.Path("/var/hiding/turbo-client"), []byte(hiding), 0o755))

	report := s.Play(harness.Playbook{
		Env: harness.Env(t, "new"), Way: harness.Run, Pipelining: true,
		Tasks:     "- {name: umask, shell: umask, vars: {ansible_python_interpreter: /var/hiding/turbo-client}, environment: {TURBO_PYTHON: /usr/bin/python3}}",
		Inventory: m.InventoryLine("web", "root", m.Port),
		Environ:   []string{"TURBO_SSH=1", "ANSIBLE_REMOTE_TMP", "ANSIBLE_PYTHON_INTERPRETER=" + harness.SystemPython},
	})
	assert.Equal(t, "0027", report.Task("umask").Result["stdout"])
	assert.Contains(t, m.shell("ls /var/hiding"), "status.")
}
