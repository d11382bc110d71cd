//go:build backends

package remote

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/reaper"
	"turbod/test/harness"
)

const (
	chaosItems = 50 // for each host, in one playbook
	chaosHosts = 4
)

// Each call appends its name to a file on the host, while all that carries it is killed and stopped.
func TestChaosOverTheLink(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("CHAOS_SEED"), "1"), 10, 64)
	require.NoError(t, err, "CHAOS_SEED")
	t.Logf("CHAOS_SEED=%d", seed)
	s, random := newSite(t, true), rand.New(rand.NewPCG(seed, 0))
	s.shell("install -m 666 /dev/null /var/calls")

	succeeded, faults, calls, warm := map[string]bool{}, map[string]int{}, 0, 0
	for round := 0; calls < sized(200, 5000); round++ {
		_, wait := s.start(harness.Playbook{
			Inventory: s.line("plain", "deploy") + s.line("piped", "deploy", "ansible_pipelining=true") +
				s.line("sudo", "deploy", "ansible_become=true") + s.line("twin", "deploy", "ansible_host=plain"),
			Environ: []string{"TURBO_STRICT=0", "TURBO_TTL=2"},
			Tasks: fmt.Sprintf(`- {name: calls, shell: "echo %d-{{ inventory_hostname }}-{{ item }} | tee -a /var/calls", loop: "{{ range(%d) | list }}"}`,
				round, chaosItems),
		})
		stop := s.wreak(random, faults, func() bool {
			// Without its helper, the rest of a playbook only repeats stock.
			return strings.Count(s.Read(s.host.Path("/var/calls")), fmt.Sprintf("\n%d-", round)) > chaosHosts*chaosItems*4/5
		})
		played := wait()
		stop()
		require.Len(t, played.All("calls"), chaosHosts, "%v", played.Output)
		for _, task := range played.All("calls") {
			for _, item := range task.Result["results"].([]any) {
				calls++
				if result := item.(map[string]any); result["rc"] == 0.0 && result["stdout"] != nil {
					succeeded[result["stdout"].(string)] = true
				}
			}
		}
		warm += s.report().CallsWarm
		s.awaitNoLinks()
	}

	runs := map[string]int{}
	for name := range strings.FieldsSeq(s.Read(s.host.Path("/var/calls"))) {
		runs[name]++
		assert.Equal(t, 1, runs[name], "%s ran twice", name)
	}
	for name := range succeeded {
		assert.Equal(t, 1, runs[name], "%s succeeded", name)
	}
	t.Logf("%d calls: %d succeeded, %d ran, %d were counted warm; faults: %v", calls, len(succeeded), len(runs), warm, faults)
	assert.Greater(t, len(succeeded), calls/2)
	assert.Greater(t, warm, calls/3)
	assert.GreaterOrEqual(t, len(faults), 3)
	// sudo 1.9.13 waits for ever for a terminal that is hung up just as it starts, whoever ran it. It
	// has not run its command then, although that names the client.
	isOurs := func(p reaper.ProcessID) bool { return !strings.HasPrefix(strings.Join(p.Args(), " "), "sudo ") }
	s.WaitFor("the host to be rid of turbod", func() bool {
		return !slices.ContainsFunc(slices.Concat(s.onHost("/turbod-agent-"), s.onHost("/python/boot.py")), isOurs)
	})
}

// wreak kills or stops a process every so often, until stop is called. It continues what it stopped.
func (s *site) wreak(random *rand.Rand, faults map[string]int, mayKillHelper func() bool) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(100+random.IntN(500)) * time.Millisecond):
			}
			victims := []string{agentWords, "/turbod serve ", linkWords, "[mux]", helperWords}
			words := victims[random.IntN(len(victims))]
			found := s.victims(words)
			if len(found) == 0 {
				continue
			}
			victim, signal := found[random.IntN(len(found))], syscall.SIGSTOP
			if random.IntN(2) == 0 && (words != helperWords || mayKillHelper()) {
				signal = syscall.SIGKILL
			}
			send(victim, signal)
			faults[fmt.Sprintf("%s: %s", strings.TrimSpace(words), signal)]++
			pause := time.Duration(random.IntN(400)) * time.Millisecond
			if random.IntN(40) == 0 {
				pause = 15 * time.Second // past every timeout but the task's own for its helper
			}
			running.Go(func() {
				select {
				case <-done:
				case <-time.After(pause):
				}
				send(victim, syscall.SIGCONT)
			})
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// victims are only ever this site's own: in its sandbox, or in its host's PID namespace.
func (s *site) victims(words string) (found []reaper.ProcessID) {
	for _, p := range s.onController(words) {
		if now, err := reaper.Look(p.PID); err == nil && p.Alive() {
			found = append(found, now.ProcessID)
		}
	}
	return append(found, s.onHost(words)...)
}

func send(victim reaper.ProcessID, signal syscall.Signal) {
	if _, alive := victim.Look(); alive {
		_ = syscall.Kill(victim.PID, signal)
	}
}
