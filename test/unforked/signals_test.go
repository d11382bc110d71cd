package unforked

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const (
	// h1 waits for its module, and h2 for its next try.
	waiting = `
- shell: "{{ 'echo module >>calls.log; exec sleep 600' if inventory_hostname == 'h1' else 'false' }}"
  retries: 1
  delay: 600
  tags: either
- debug: {msg: too late}
`
	busy = `- debug: {msg: "{{ range(10000000000) | select('eq', -1) | list }}"}`
)

// Stock forgets a worker if the signal comes before fork has returned in the main process, and no event marks that.
const settling = 500 * time.Millisecond

type interruption struct {
	name   string
	signal syscall.Signal
	toJob  bool // As a terminal sends it.
	exit   int
}

var interruptions = []interruption{{"Ctrl-C", syscall.SIGINT, true, 99}, {"SIGTERM", syscall.SIGTERM, false, 143}}

// when interrupts a run, and then waits for its module to be killed.
func (i interruption) when(t *testing.T, ready func(*harness.Sandbox) bool) func(*harness.Sandbox, *exec.Cmd) harness.Output {
	return func(s *harness.Sandbox, cmd *exec.Cmd) harness.Output {
		process := s.Start(cmd)
		for !ready(s) {
			select {
			case <-process.Done():
				require.Fail(t, "the playbook ended too soon", process.Wait())
			case <-time.After(25 * time.Millisecond):
			}
		}
		s.WaitFor("the output so far to reach its pipe", func() bool { return strings.Contains(process.Stdout(), "PLAY [") })
		time.Sleep(settling)
		target := process.PID
		if i.toJob {
			target = -target
		}
		require.NoError(t, syscall.Kill(target, i.signal))
		s.WaitFor("the playbook and its module to end", func() bool {
			return !slices.ContainsFunc(s.Processes(), func(p harness.Proc) bool {
				return p.PID == process.PID || slices.Equal(p.Args, []string{"sleep", "600"})
			})
		})
		return process.Wait()
	}
}

func TestASignalEndsTasksThatWait(t *testing.T) {
	t.Parallel()
	checkWaiting(t, harness.Env(t, "new"))
}

func checkWaiting(t *testing.T, env harness.Environment) {
	under(t, strategies, func(t *testing.T, strategy string) {
		for _, i := range interruptions {
			t.Run(i.name, func(t *testing.T) {
				drive := i.when(t, func(s *harness.Sandbox) bool {
					return s.Read("calls.log") != "" && strings.Contains(s.Read("events.jsonl"), "runner_retry")
				})
				book := harness.Playbook{Env: env, Tasks: waiting, Inventory: "h[1:2] ansible_connection=local\n"}
				scenario{Playbook: book, strategy: strategy, overlaps: true, drive: drive}.check(t, i.exit)
			})
		}
	})
}

func TestASignalEndsATemplate(t *testing.T) {
	t.Parallel()
	for _, i := range interruptions {
		t.Run(i.name, func(t *testing.T) {
			t.Parallel()
			drive := i.when(t, func(s *harness.Sandbox) bool { return s.Read("executors.log") != "" })
			book := harness.Playbook{Env: harness.Env(t, "new"), Tasks: busy, Inventory: "h1 ansible_connection=local\n"}
			scenario{Playbook: book, drive: drive}.check(t, i.exit)
		})
	}
}
