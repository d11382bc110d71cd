package faults

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// meet is a task that marks "held" with its worker's pid and waits at "gate".
const meet = "- shell: echo $PPID >>{{ playbook_dir }}/held; flock -s {{ playbook_dir }}/gate true\n"

func TestFiftyForksFromAColdStartLeaveNothing(t *testing.T) { fiftyForks(t, harness.Interpreter) }

func fiftyForks(t *testing.T, way harness.Way) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_TTL", "2")
	open := b.gate("gate")
	play := b.StartPlay(harness.Playbook{
		Env: harness.Env(t, "old"), Way: way, Pipelining: true, Hosts: 50, Tasks: meet,
	})
	workers := b.awaitPIDs("held", 50)
	daemon := b.daemon()
	assert.Equal(t, 50, daemon.Active)
	assert.Len(t, b.Daemons(), 1)

	open()
	b.awaitDeath(workers...)
	b.assertGoneBy(time.Now().Add(2*time.Second), daemon.PID)
	report := play.Wait()
	assert.Len(t, report.Tasks, 50)
	assert.Empty(t, report.Failed())
	assert.Len(t, b.reasons(protocol.EventStart), 1)
	b.WaitGone()
}

func TestDelegatedTasksRunSideBySide(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		open := b.gate("gate")
		play := b.StartPlay(harness.Playbook{
			Env: harness.Env(t, "old"), Way: way, Pipelining: true, Hosts: 10, Tasks: meet + "  delegate_to: localhost",
		})
		b.awaitPIDs("held", 10)
		assert.Equal(t, 10, b.daemon().Active)
		open()
		assert.Len(t, play.Wait().Tasks, 10)
	})
}

func TestNohupProcessOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		open := b.gate("gate")
		b.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: way, Environ: []string{"TURBO_TTL=1"}, Tasks: `
- shell: nohup flock -s gate sh -c 'echo $$ >survived' >/dev/null 2>&1 & echo $! >started
`})
		require.Len(t, b.reasons(protocol.EventStart), 1)
		b.WaitFor("the daemon to exit", func() bool { return len(b.Daemons())+len(b.Pythons()) == 0 })
		assert.True(t, harness.Alive(b.awaitPIDs("started", 1)[0]))
		open()
		b.awaitPIDs("survived", 1)
	})
}

func TestAsyncTimeoutKillsTheProcessGroup(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		b.gate("gate")
		// The first task warms up, so that the second has started when its time is up.
		report := b.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: way, MayFail: true, Tasks: `
- command: "true"
- name: slow
  shell: echo $PPID $$ >held; exec flock -s gate true
  async: 5
  poll: 2
`})
		assert.Equal(t, "failed", report.Task("slow").Status)
		pids := b.awaitPIDs("held", 2)
		b.killWhatAsyncMissed()
		b.awaitDeath(pids...)
		b.WaitFor("the call to be logged as cancelled", func() bool { return len(b.reasons(protocol.EventCancel)) == 1 })
	})
}

func TestKillingAClientThatNobodyReadsStillKillsTheModule(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.gate("gate")
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	shell := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.command"})
	cmd := b.CallCommand(harness.Call{Payload: shell, Args: harness.Args{"_raw_params": "echo $PPID $$ >held; exec flock -s gate true", "_uses_shell": true}})
	cmd.Stdout = writer
	client := b.Start(cmd)
	pids := b.awaitPIDs("held", 2)
	require.NoError(t, errors.Join(reader.Close(), writer.Close()))
	b.WaitFor("the call to be detached", func() bool { return len(b.reasons(protocol.EventDetach)) == 1 })
	client.Signal(syscall.SIGKILL)
	b.awaitDeath(pids...)
}

// killWhatAsyncMissed makes up for a race in Ansible's async wrapper. On a busy machine it starts
// the module before it has made the process group that it will kill, under stock Ansible too.
func (b box) killWhatAsyncMissed() {
	b.WaitFor("the async wrapper to end", func() bool {
		return !slices.ContainsFunc(b.Processes(), func(p harness.Proc) bool {
			return strings.Contains(strings.Join(p.Args, " "), "async_wrapper.py")
		})
	})
	for _, p := range b.Processes() {
		if group, err := syscall.Getpgid(p.PID); err == nil && len(p.Args) > 0 && strings.HasSuffix(p.Args[0], "turbo-client") {
			require.NotEqual(b.t, p.PID, group, "the client left its group")
			p.Signal(syscall.SIGKILL)
		}
	}
}

func TestSettingsInATasksEnvironment(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		b.gate("gate")
		report := b.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: way, Pipelining: true, Tasks: ignoringErrors(`
- {name: typed, command: touch data/typed, environment: {TURBO_TTL: 7200, TURBO_STRICT: yes, TURBO_MODE: Fork}}
- {name: TURBO_TTL, command: touch data/bad, environment: {TURBO_TTL: soon}}
- {name: TURBO_STRICT, command: touch data/strict, environment: {TURBO_MODE: off}}
- {name: TURBO_CALL_TIMEOUT, command: flock -s gate true, environment: {TURBO_CALL_TIMEOUT: 0.2}}
`)})
		assert.Equal(t, "changed", report.Task("typed").Status)
		for _, task := range slices.Delete(report.Tasks, 0, 1) {
			assert.Equal(t, "failed", task.Status, task.Name)
			assert.Contains(t, task.Result["msg"], task.Name)
			assert.Empty(t, task.Disk, task.Name)
		}
		assert.Equal(t, 2, b.daemon().Calls)
		assert.Greater(t, b.daemon().ExitsInSeconds, 3600.0)
	})
}
