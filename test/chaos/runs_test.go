package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/protocol/settings"
	"turbod/test/harness"
)

const itemsPerRun = 12

// The second task keeps the run from ending before its fault, and the third follows that fault.
const runTasks = `
- {shell: "echo {{ item }} >>{{ id }}.ledger", loop: "{{ range(items) | list }}"}
- shell: until [ -e {{ id }}.struck ]; do sleep 0.05; done
- shell: echo {{ items }} >>{{ id }}.ledger
`

// A runFault is a signal to one of a run's processes.
type runFault struct {
	victim   string
	signal   syscall.Signal
	survived bool // The play must still succeed, warm.
}

var runFaults = []runFault{
	{"helper", syscall.SIGKILL, true},
	{"helper", syscall.SIGSTOP, true},
	{"wrapper", syscall.SIGKILL, false},
	{"wrapper", syscall.SIGTERM, false},
	{"controller", syscall.SIGKILL, false},
	{"process group", syscall.SIGKILL, false},
}

// No TTL is set, so each run holds the one daemon that they all share.
func TestKilledRunsAndHelpersLeaveNothingAndHarmNoOtherRun(t *testing.T) {
	t.Parallel()
	seed, rounds := setting(t, "CHAOS_SEED", rand.Uint64N(1e9)), int(setting(t, "CHAOS_ROUNDS", 1))
	t.Logf("CHAOS_SEED=%d CHAOS_ROUNDS=%d", seed, rounds)
	s, random := harness.NewSandbox(t), rand.New(rand.NewPCG(seed, 3))

	bystander := startRun(t, s, "bystander")
	for round := range rounds {
		for group := range slices.Chunk(random.Perm(len(runFaults)), 2) {
			var runs []*playbookRun
			for _, i := range group {
				runs = append(runs, startRun(t, s, fmt.Sprintf("run%d-%d", round, i)))
			}
			for i, r := range runs {
				r.strike(runFaults[group[i]], 1+random.IntN(itemsPerRun))
			}
			for i, r := range runs {
				r.judge(runFaults[group[i]].survived)
			}
		}
	}
	s.WaitFor("the bystander alone to hold the daemon", func() bool { return len(daemonOf(t, s).HeldBy) == 1 })
	s.Write("bystander.struck", "")
	bystander.judge(true)

	s.WaitFor("the last hold to end", func() bool { return len(daemonOf(t, s).HeldBy) == 0 })
	assert.LessOrEqual(t, daemonOf(t, s).ExitsIn, settings.DefaultTTL.Seconds())
	s.WaitGone()
	assert.Len(t, s.Events(protocol.EventStart), 1, "daemons")
}

func daemonOf(t *testing.T, s *harness.Sandbox) protocol.Summary {
	var daemons []protocol.Summary
	require.NoError(t, json.Unmarshal([]byte(s.Turbod("list", "--json").Stdout), &daemons))
	require.Len(t, daemons, 1)
	return daemons[0]
}

type playbookRun struct {
	*harness.Sandbox
	t       *testing.T
	id      string
	wrapper *harness.Process
	stopped []harness.Proc
}

func startRun(t *testing.T, s *harness.Sandbox, id string) *playbookRun {
	cmd, _ := s.PlayCommand(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Run, Pipelining: true, Tasks: runTasks, Vars: map[string]any{"id": id, "items": itemsPerRun},
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return &playbookRun{Sandbox: s, t: t, id: id, wrapper: s.Start(cmd)}
}

func (r *playbookRun) ledger() []string { return strings.Fields(r.Read(r.id + ".ledger")) }

func (r *playbookRun) child(parent int, word string) harness.Proc {
	all := r.Processes()
	at := slices.IndexFunc(all, func(p harness.Proc) bool {
		return p.Parent == parent && strings.Contains(strings.Join(p.Args, " "), word)
	})
	require.GreaterOrEqual(r.t, at, 0, "%s has no %s among %v", r.id, word, all)
	return all[at]
}

// strike waits until that many items have run.
func (r *playbookRun) strike(fault runFault, after int) {
	for n := 1; n <= after; n++ {
		r.WaitFor(fmt.Sprint("item ", n, " of ", r.id), func() bool { return len(r.ledger()) >= n })
	}
	r.t.Logf("%s: its %s is %s after item %d", r.id, fault.victim, fault.signal, after)
	controller := r.child(r.wrapper.PID, "ansible-playbook")
	switch fault.victim {
	case "helper":
		helper := r.child(controller.PID, "turbod helper")
		if helper.Signal(fault.signal); fault.signal == syscall.SIGSTOP {
			r.stopped = append(r.stopped, helper)
		}
	case "wrapper":
		r.wrapper.Signal(fault.signal)
	case "controller":
		controller.Signal(fault.signal)
	default:
		require.NoError(r.t, syscall.Kill(-r.wrapper.PID, fault.signal))
	}
	r.Write(r.id+".struck", "")
}

// judge requires each item to have run at most once, and in order.
func (r *playbookRun) judge(survived bool) {
	if survived {
		for n := 1; n <= itemsPerRun+1; n++ {
			r.WaitFor(fmt.Sprint("item ", n, " of ", r.id), func() bool { return len(r.ledger()) >= n })
		}
	}
	for _, helper := range r.stopped {
		helper.Signal(syscall.SIGCONT)
	}
	if out := r.wrapper.Wait(); survived {
		assert.Zero(r.t, out.Exit, "%s: %v", r.id, out)
	}
	for i, word := range r.ledger() {
		require.Equal(r.t, strconv.Itoa(i), word, "the ledger of %s: %v", r.id, r.ledger())
	}
}
