package run

import (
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

// The raw task is a pause of the test's choosing, which no daemon sees.
const pausing = `
- ping:
- raw: echo $PPID > paused; cat gate
- ping:
`

func startPausing(t *testing.T, env harness.Environment, environ ...string) (*harness.Sandbox, *harness.Playing) {
	t.Helper()
	s := harness.NewSandbox(t)
	require.NoError(t, exec.Command("mkfifo", s.Path("gate")).Run())
	playing := s.StartPlay(harness.Playbook{Env: env, Way: harness.Run, Tasks: pausing, MayFail: true, Environ: environ})
	s.WaitFor("the pause", func() bool { return s.Read("paused") != "" })
	return s, playing
}

func resume(t *testing.T, s *harness.Sandbox, playing *harness.Playing) *harness.Report {
	t.Helper()
	s.Write("gate", "")
	report := playing.Wait()
	assert.Zero(t, report.Exit, report.Output)
	return report
}

func find(t *testing.T, s *harness.Sandbox, argument string) harness.Proc {
	t.Helper()
	processes := s.Processes()
	i := slices.IndexFunc(processes, func(p harness.Proc) bool { return slices.Contains(p.Args, argument) })
	require.GreaterOrEqual(t, i, 0, "no %q in %v", argument, processes)
	return processes[i]
}

// Time is the subject of these tests, and they spend it asleep.

func TestARunHoldsItsDaemonsThroughAPause(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s, playing := startPausing(t, env)
		time.Sleep(17 * time.Second)
		controller := strconv.Itoa(find(t, s, "helper").Parent)
		assert.Regexp(t, `HELD BY.*\nansible.builtin .* `+controller+`\b`, s.Turbod("list").Stdout)
		assert.Regexp(t, `Held by: +the Ansible run with pid `+controller, s.Turbod("inspect", "ansible.builtin").Stdout)
		resume(t, s, playing)
		assert.Len(t, s.Events("start"), 1)
		s.WaitFor("the hold to end", func() bool { return s.List()[0].ExitsInSeconds <= 15 })
	})
}

func TestAKilledRunLeavesNothingAfterTheDefaultTTL(t *testing.T) {
	t.Parallel()
	s, playing := startPausing(t, harness.Env(t, "new"))
	time.Sleep(2 * time.Second) // so that a TTL counted from the last call would show
	daemon := s.Daemons()[0]
	playing.Signal(syscall.SIGKILL)
	killed := time.Now()
	s.Write("gate", "")
	time.Sleep(14 * time.Second)
	assert.True(t, daemon.Alive() || time.Since(killed) > 15*time.Second, "the TTL counts from the run's end")
	time.Sleep(time.Until(killed.Add(16 * time.Second)))
	assert.Empty(t, s.Processes())
}

func TestATTLThatWasSetIsObeyedInMidRun(t *testing.T) {
	t.Parallel()
	s, playing := startPausing(t, harness.Env(t, "old"), "TURBO_TTL=2")
	for _, daemon := range s.List() {
		assert.LessOrEqual(t, daemon.ExitsInSeconds, 2.0)
	}
	time.Sleep(3 * time.Second)
	assert.Empty(t, s.Daemons())
	resume(t, s, playing)
	assert.Len(t, s.Events("start"), 2)
}

func TestADaemonsOwnTTLIsObeyedInMidRun(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Start(s.Command(harness.Turbod(t), "serve", "--collection", "ansible.builtin", "--ttl", "5m"))
	s.WaitFor("the daemon", func() bool { return len(s.List()) == 1 })
	report := s.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: harness.Run, Tasks: "- ping:\n- {name: list, raw: " + harness.Turbod(t) + " list --json}"})
	assert.Contains(t, report.Task("list").Result["stdout"], `"held_by": []`)
}

func TestStopWinsOverARunAndTasksOutliveTheHelper(t *testing.T) {
	t.Parallel()
	s, playing := startPausing(t, harness.Env(t, "old"), "TURBO_REPORT=report.json")
	assert.Zero(t, s.Turbod("stop", "ansible.builtin").Exit)
	assert.Empty(t, s.List())
	helper := find(t, s, "helper")
	helper.Signal(syscall.SIGKILL)
	s.WaitFor("the helper to end", func() bool { return !helper.Alive() })
	resume(t, s, playing)
	assert.Equal(t, 1, calls(s), "the second task ran warm")
	assert.Equal(t, "helper_lost 1", strings.Join(counts(readReport(t, s).Degraded), ""))
}
