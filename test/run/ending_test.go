package run

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// The second task waits for its stdin, so that no signal finds the module inside Python's hooks around a fork.
const lingering = `
- command: "true"
- name: linger
  shell: trap 'sleep 0.2; echo cleaned >> ran; exit' INT; read go; echo started >> ran; while sleep 0.1; do :; done # lingering
  args: {stdin: go}
`

func startLingering(t *testing.T, env harness.Environment, environ ...string) (*harness.Sandbox, *harness.Process) {
	t.Helper()
	s := harness.NewSandbox(t)
	cmd, _ := s.PlayCommand(harness.Playbook{Env: env, Way: harness.Run, Tasks: lingering, Environ: environ})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process := s.Start(cmd)
	s.WaitFor("the module to start", func() bool { return s.Read("ran") != "" })
	return s, process
}

func TestInterruptLetsTheModuleCleanUp(t *testing.T) {
	t.Parallel()
	s, process := startLingering(t, harness.Env(t, "new"))
	process.Signal(syscall.SIGINT)
	assert.NotZero(t, process.Wait().Exit)
	s.WaitFor("the clean-up", func() bool { return s.Read("ran") == "started\ncleaned\n" })
}

// This is how ansible-runner cancels a job.
func TestKillingTheControllerEndsItsCalls(t *testing.T) {
	t.Parallel()
	s, process := startLingering(t, harness.Env(t, "new"))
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

// onEveryRoute runs test for a call that goes straight to the socket, and for
// the two ways in which a shell starts the client.
func onEveryRoute(t *testing.T, env harness.Environment, test func(*testing.T, harness.Playbook)) {
	t.Helper()
	for name, book := range map[string]harness.Playbook{
		"socket":      {Env: env, Way: harness.Run},
		"shell":       {Env: env, Way: harness.Run, Vars: map[string]any{"route": map[string]int{"SECONDS": 1}}}, // only a shell knows what that becomes
		"interpreter": {Env: env, Way: harness.Interpreter},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, book)
		})
	}
}

func TestAModuleOutlivesItsTimeoutAndHoldsNothing(t *testing.T) {
	t.Parallel()
	onBothCores(t, func(t *testing.T, env harness.Environment) {
		onEveryRoute(t, env, func(t *testing.T, book harness.Playbook) {
			s := harness.NewSandbox(t)
			require.NoError(t, exec.Command("mkfifo", s.Path("gate")).Run())
			// With pipelining, since Ansible removes a payload's file at the timeout, whether or not it has been read.
			book.Pipelining, book.Environ = true, []string{"TURBO_TTL=0.5", "TURBO_MAX_WORKERS=1"}
			book.Tasks = `
- name: it starts the daemon
  shell: echo started >> ran; cat gate; echo finished >> ran
  environment: "{{ route | default({}) }}"
  timeout: 8
  ignore_errors: true
- {name: it needs the only worker, ping: {}, timeout: 60}
`
			report := s.Play(book)
			assert.Equal(t, "failed", report.Task("it starts the daemon").Status)
			s.WaitFor("the daemon to exit", func() bool { return s.Read("ran") != "" && len(s.Daemons()) == 0 })
			assert.Len(t, s.Events("detach"), 1)
			s.Run(s.Command("sh", "-c", ": <> gate"))
			s.WaitFor("the module to finish", func() bool { return s.Read("ran") == "started\nfinished\n" })
		})
	})
}

func TestAModuleStillRunsIfItsTimeoutPassesDuringTheWarmUp(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	s.Write("sitecustomize.py", "import os, time\nwhile not os.path.exists('"+s.Path("go")+"'): time.sleep(0.05)\n")
	report := s.Play(harness.Playbook{Env: env, Way: harness.Run, Pipelining: true, MayFail: true, Tasks: `
- {name: slow, shell: echo ran >> ran, timeout: 5, environment: {PYTHONPATH: "{{ sandbox }}/work"}}
`})
	assert.Equal(t, "failed", report.Task("slow").Status)
	s.Write("go", "")
	s.WaitFor("the module", func() bool { return s.Read("ran") == "ran\n" })
}

// Up to core 2.18 a module is in the terminal's foreground group. Later it is in a session of its own, and runs on.
func TestSuspendingTheJobDoesToTheModuleWhatItDoesInStock(t *testing.T) {
	t.Parallel()
	onBothCores(t, func(t *testing.T, env harness.Environment) {
		onEveryRoute(t, env, func(t *testing.T, book harness.Playbook) {
			s := harness.NewSandbox(t)
			require.NoError(t, exec.Command("mkfifo", s.Path("gate")).Run())
			book.Tasks = `- {shell: "read go; echo $PPID > module; cat gate", args: {stdin: go}, environment: "{{ route | default({}) }}"}`
			cmd, _ := s.PlayCommand(book)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			job := s.Start(cmd)
			s.WaitFor("the module", func() bool { return strings.HasSuffix(s.Read("module"), "\n") })
			stopped := func(pid any) bool { return strings.Contains(s.Read(fmt.Sprint("/proc/", pid, "/stat")), ") T ") }
			module := strings.TrimSpace(s.Read("module"))

			require.NoError(t, syscall.Kill(-job.PID, syscall.SIGTSTP))
			s.WaitFor("the job to stop", func() bool { return stopped(job.PID) && stopped(module) == (env.Core < 19) })
			// A process that stops itself after SIGCONT has been sent would miss it.
			s.WaitFor("all of the job to stop", func() bool {
				return !slices.ContainsFunc(s.Processes(), func(p harness.Proc) bool {
					group, _ := syscall.Getpgid(p.PID)
					return group == job.PID && p.Alive() && !stopped(p.PID)
				})
			})
			require.NoError(t, syscall.Kill(-job.PID, syscall.SIGCONT))
			s.Write("gate", "")
			assert.Zero(t, job.Wait().Exit)
		})
	})
}
