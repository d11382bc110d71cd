package run

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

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

// ansible-runner cancels a job by killing its process group, which from core 2.19 holds no task.
func TestAModuleOutlivesItsControllerJustWhenAColdOneWould(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env    string
		signal syscall.Signal
		group  bool
		want   string
	}{
		{"old", syscall.SIGKILL, false, "finished"}, {"old", syscall.SIGTERM, false, "finished"}, {"old", syscall.SIGKILL, true, "killed"},
		{"new", syscall.SIGKILL, true, "finished"}, {"new", syscall.SIGTERM, false, "killed"},
	} {
		for _, way := range []harness.Way{harness.Stock, harness.Run} {
			t.Run(fmt.Sprint(c.env, " ", c.signal, " group=", c.group, " ", way), func(t *testing.T) {
				t.Parallel()
				s := harness.NewSandbox(t)
				cmd, _ := s.PlayCommand(harness.Playbook{Env: harness.Env(t, c.env), Way: way, Tasks: `
- shell: read go; echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo finished > ran
  args: {stdin: go}`})
				cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = &syscall.SysProcAttr{Setsid: true}, null(t), null(t)
				process := s.Start(cmd)
				s.WaitFor("the module to start", func() bool { return strings.HasSuffix(s.Read("pid"), "\n") })
				shell, _ := strconv.Atoi(strings.TrimSpace(s.Read("pid")))
				target := -process.PID
				if !c.group {
					target = controllerOf(s, process.PID)
				}
				require.NoError(t, syscall.Kill(target, c.signal))
				if process.Wait(); c.want == "finished" {
					time.Sleep(time.Second) // for a wrong kill to arrive
					s.Write("go", "")
				}
				s.WaitFor("the module's end", func() bool { return !harness.Alive(shell) })
				assert.Equal(t, c.want, cmp.Or(strings.TrimSpace(s.Read("ran")), "killed"))
				for _, left := range s.Processes() { // a task's fork may wait for ever to hand in its result
					left.Signal(syscall.SIGKILL)
				}
			})
		}
	}
}

func null(t *testing.T) *os.File {
	file, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// controllerOf returns ansible-playbook's main process, which is command or its child.
func controllerOf(s *harness.Sandbox, command int) int {
	for _, p := range s.Processes() {
		if (p.PID == command || p.Parent == command) && len(p.Args) > 1 && strings.HasSuffix(p.Args[1], "/ansible-playbook") &&
			(p.PID == command) == strings.Contains(s.Read(fmt.Sprintf("/proc/%d/cmdline", command)), "python") {
			return p.PID
		}
	}
	return command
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

// onEveryRoute runs test for a call whose client the hook starts, and for
// the two ways in which a shell does.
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
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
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
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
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
