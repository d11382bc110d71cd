//go:build backends

package containers

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestATaskOnTheControllerFindsTheContainerAsStockLeavesIt(t *testing.T) {
	t.Parallel()
	t.Run("podman", func(t *testing.T) {
		t.Parallel()
		_, warm, results := scene{Playbook: harness.Playbook{Pipelining: true, Tasks: `
- command: touch /first
- {name: sessions, delegate_to: localhost, command: "podman exec box ps -eo args="}
- {delegate_to: localhost, command: podman restart box}
- {name: restarted, command: ls /first}
- {delegate_to: localhost, shell: "podman rename box old && {{ run_box }} >/dev/null", vars: {volatile: [cmd, _raw_params]}}
- {name: replaced, command: ls /first, ignore_errors: true}
`}}.compare(t)
		assert.Equal(t, "failed", results.Task("replaced").Status)
		assertAllWarm(t, warm, 6)
	})
	t.Run("chroot", func(t *testing.T) {
		t.Parallel()
		_, warm, _ := scene{tool: "chroot", Playbook: harness.Playbook{Pipelining: true, Tasks: `
- ping:
- {delegate_to: localhost, shell: 'cd "$ROOT" && ls dev/shm && umount -R dev proc usr', environment: {ROOT: "{{ root }}"}}
`}}.compare(t)
		assertAllWarm(t, warm, 2)
	})
}

// startAndPause returns once a task that has "touch /tmp/paused" runs.
func (s *site) startAndPause() (run *harness.Process, results string) {
	root := s.root
	if root == "" {
		root = "/proc/" + strings.TrimSpace(s.shell("podman inspect -f '{{.State.Pid}}' box")) + "/root"
	}
	marker := fmt.Sprintf("/proc/%d/root%s/tmp/paused", s.engine.InitPID(), root)
	cmd, results := s.PlayCommand(s.book)
	run = s.Start(s.inside(cmd))
	for _, err := os.Stat(marker); err != nil; _, err = os.Stat(marker) {
		select {
		case <-run.Done():
			require.FailNow(s.t, "the playbook has ended", run.Wait())
		case <-time.After(25 * time.Millisecond):
		}
	}
	return run, results
}

func TestAContainerThatIsRestartedFromOutsideGivesStocksResults(t *testing.T) {
	t.Parallel()
	// Process 1 ends on SIGTERM, so a stop that turbod delayed would last until the test's limit.
	c := scene{Playbook: harness.Playbook{Pipelining: true, Tasks: `
- ping:
- {name: cut, shell: touch /tmp/paused; sleep 600, ignore_errors: true}
- wait_for: {path: "{{ sandbox }}/restarted", sleep: 0}
  delegate_to: localhost
- {name: later, command: ls /tmp/paused}
`}}
	var played []*harness.Report
	for _, way := range []harness.Way{harness.Stock, harness.Run} {
		s := c.newSite(t, way)
		s.shell(strings.NewReplacer("--stop-signal KILL", "", "sleep infinity", `sh -c 'trap exit TERM; sleep infinity & wait'`).Replace(s.engine.RunCommand("box", "")))
		run, results := s.startAndPause()
		s.shell("timeout 60 podman stop --time 600 box; podman start box")
		s.Write(s.Dir+"/restarted", "")
		played = append(played, s.ReadReport(results, run.Wait()))
	}
	assert.Equal(t, "failed", played[1].Task("cut").Status)
	assert.Empty(t, harness.Diff(played[0], played[1]))
}

func TestAKilledRunLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"podman", "docker", "chroot"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			s := scene{tool: tool, user: "deploy", Playbook: harness.Playbook{Pipelining: true, Tasks: `
- {ping: {}, become: true}
- shell: touch /tmp/paused; until [ -e /tmp/go ]; do sleep 0.1; done; rm -f /tmp/paused /tmp/go
`}}.newSite(t, harness.Run)
			before := s.changes()
			run, _ := s.startAndPause()
			// As a CI job's end would: the helper and the tool's client too, but nothing in the container.
			for _, p := range s.Processes() {
				if slices.ContainsFunc(p.Args, func(arg string) bool {
					return strings.HasSuffix(arg, "ansible-playbook") || arg == "helper" || arg == "exec"
				}) {
					p.Signal(syscall.SIGKILL)
				}
			}
			run.Wait()
			s.shell(`if [ "$root" ]; then touch $root/tmp/go; else podman exec -u deploy box touch /tmp/go; fi`)
			s.WaitFor("every process to end", func() bool {
				return !slices.ContainsFunc(s.processes(), func(command string) bool { return !strings.HasSuffix(command, "<defunct>") })
			})
			for _, change := range s.changes() {
				if !slices.Contains(before, change) {
					assert.Regexp(t, `^C /(tmp|run|home|root|home/deploy)\n|/run/sudo|/\.ansible|/tmp/(go|paused|ansible_)|/var/lib/sudo|C /var`, change)
				}
			}
		})
	}
}

func TestUnfitContainersGiveStocksResults(t *testing.T) {
	t.Parallel()
	const tasks = `
- {name: raw, raw: echo raw}
- {name: module, command: echo module, ignore_errors: true, ignore_unreachable: true}
`
	for name, c := range map[string]struct {
		scene
		code string // empty if it runs warm
	}{
		"read-only root":          {scene{options: "--read-only", Playbook: harness.Playbook{Pipelining: true}}, ""},
		"nothing can be written":  {scene{options: "--read-only --read-only-tmpfs=false"}, ""},
		"no Python":               {scene{options: "-v /dev/null:$(realpath /usr/bin/python3)"}, "container_unfit"},
		"128 MiB":                 {scene{mebibytes: 128}, "low_memory"},
		"stopped":                 {scene{prepare: "podman stop box", Playbook: harness.Playbook{MayFail: true}}, "agent_start"},
		"a chroot without mounts": {scene{tool: "chroot", prepare: "umount -R $root/dev $root/proc"}, "container_unfit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.Tasks, c.Environ = tasks, []string{"TURBO_STRICT"}
			if name == "stopped" {
				c.Tasks = "- {ping: {}, vars: {volatile: [msg]}}"
			}
			stock, warm, _ := c.compare(t)
			assert.Equal(t, c.code, warm.report().Hosts["box"].Code)
			if name != "stopped" {
				assertNothingLeft(t, stock, warm)
			}
		})
	}
}

// Python's own images come without bytecode, which each import then writes into the container.
func TestNoBytecodeIsLeftThatStockWouldNotWrite(t *testing.T) {
	t.Parallel()
	stock, warm, _ := scene{options: "--env PYTHONPYCACHEPREFIX=/bytecode", Playbook: harness.Playbook{Pipelining: true, Tasks: `
- {command: "true", loop: [1, 2, 3]}
- ping:
`}}.compare(t)
	list := "podman exec box find /bytecode -name '*.pyc'"
	written := strings.Fields(stock.shell(list))
	assert.NotEmpty(t, written)
	assert.Empty(t, slices.DeleteFunc(strings.Fields(warm.shell(list)), func(path string) bool { return slices.Contains(written, path) }))
	assertAllWarm(t, warm, 4)
}
