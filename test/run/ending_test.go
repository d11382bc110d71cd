package run

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// The first task starts the daemon, so that the plugin calls it itself for the second. That one
// waits for its stdin, so that no signal finds the module inside Python's hooks around a fork.
const lingering = `
- command: "true"
- name: linger
  shell: trap 'sleep 0.2; echo cleaned >> ran; exit' INT; read go; echo started >> ran; while sleep 0.1; do :; done # lingering
  args: {stdin: go}
`

func startLingering(t *testing.T) (*harness.Sandbox, *harness.Process) {
	t.Helper()
	s := harness.NewSandbox(t)
	cmd, _ := s.PlayCommand(harness.Playbook{Env: harness.Env(t, "new"), Way: harness.Run, Tasks: lingering})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process := s.Start(cmd)
	s.WaitFor("the module to start", func() bool { return s.Read("ran") != "" })
	return s, process
}

func TestInterruptLetsTheModuleCleanUp(t *testing.T) {
	t.Parallel()
	s, process := startLingering(t)
	process.Signal(syscall.SIGINT)
	assert.NotZero(t, process.Wait().Exit)
	s.WaitFor("the clean-up", func() bool { return s.Read("ran") == "started\ncleaned\n" })
}

// This is how ansible-runner cancels a job.
func TestKillingTheControllerEndsItsCalls(t *testing.T) {
	t.Parallel()
	s, process := startLingering(t)
	require.NoError(t, syscall.Kill(-process.PID, syscall.SIGKILL))
	s.WaitFor("the call to end", func() bool {
		for _, proc := range s.Processes() {
			if strings.Contains(strings.Join(proc.Args, " "), "# lingering") {
				return false
			}
		}
		return true
	})
}

func TestALostDaemonFailsTheTaskWithoutASecondRun(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	require.NoError(t, exec.Command("mkfifo", s.Path("gate")).Run())
	playing := s.StartPlay(harness.Playbook{Env: harness.Env(t, "old"), Way: harness.Run, MayFail: true, Environ: []string{"TURBO_STRICT"}, Tasks: `
- command: "true"
- {name: cut off, shell: "echo started >> ran; cat gate"}
`})
	s.WaitFor("the module to start", func() bool { return s.Read("ran") != "" })
	s.Daemons()[0].Signal(syscall.SIGKILL)
	report := playing.Wait()
	assert.Contains(t, report.Task("cut off").Result["msg"], "the outcome is unknown")
	assert.Equal(t, "started\n", s.Read("ran"))
	s.Run(s.Command("sh", "-c", ": <> gate"))
}
