//go:build backends

package remote

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/protocol"
	"turbod/reaper"
	"turbod/test/harness"
)

const (
	daemonWords = "/turbod serve "
	pythonWords = "/python/boot.py"
	byDefault   = "TURBO_STRICT=0"
)

// benchPlay returns one of the plays whose cost to a host the benchmark measures.
func benchPlay(t *testing.T, name string) string {
	text, err := os.ReadFile(harness.Root(t) + "/test/bench/playbooks/host/" + name + ".yml")
	require.NoError(t, err)
	return string(text)
}

func codes(reasons []report.Reason) (found []string) {
	for _, reason := range reasons {
		found = append(found, reason.Code)
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// newSmallSite has a host with so much memory, of which its own service holds 150 MiB.
func newSmallSite(t *testing.T, linked bool, mebibytes int) (*site, harness.MemoryGroup) {
	group := harness.NewSandbox(t).NewMemoryGroup(mebibytes)
	s := newSite(t, linked)
	s.shell("for n in $(seq 0 19); do useradd -m user$n; done")
	first, err := reaper.Look(s.host.InitPID())
	require.NoError(t, err)
	for _, p := range first.Descendants() {
		if strings.Contains(strings.Join(p.Args(), " "), "sshd") {
			group.Add(p.PID)
		}
	}
	s.shell(fmt.Sprintf(`echo 0 >%s/cgroup.procs
python3 -c 'import time; held = b"x" * (150 << 20); open("/run/service", "w"); time.sleep(3000)' the-service >/dev/null 2>&1 &`, group.Dir))
	s.await(s.host.Path("/run/service"))
	return s, group
}

func TestASmallHostKeepsItsServiceAndGivesStocksResults(t *testing.T) {
	t.Parallel()
	for _, size := range []int{256, 512} {
		t.Run(fmt.Sprint(size, " MiB"), func(t *testing.T) {
			t.Parallel()
			// The service, sshd and the module's two Pythons take all but some 20 MiB of the rest.
			greedy := fmt.Sprintf(`
- hosts: all
  gather_facts: false
  tasks:
    - {ping: , become: true}
    - ping:
    - {name: greedy, command: "python3 -c 'print(len(b\"x\" * (%d << 20)))'"}
    - ping:
`, size-215)
			var outcomes [2][]string
			var both sync.WaitGroup
			for i, linked := range []bool{false, true} {
				s, group := newSmallSite(t, linked, size)
				both.Go(func() {
					played := s.play(harness.Playbook{Plays: benchPlay(t, "crowd") + greedy + benchPlay(t, "users"), Environ: []string{byDefault}})
					assert.Zero(t, played.Exit, "%.2000s", fmt.Sprint(played.Failed()))
					for _, task := range played.Tasks {
						outcomes[i] = append(outcomes[i], fmt.Sprint(task.Name, task.Status, task.Result["msg"], task.Result["stdout"]))
					}
					assert.Zero(t, group.Kills(), "linked: %t", linked)
					assert.Len(t, s.onHost("the-service"), 1)
					if linked {
						r := s.report()
						assert.Contains(t, codes(slices.Concat(r.Cold, r.Degraded)), protocol.CodeLowMemory)
						assert.Equal(t, size == 512, r.CallsWarm > 10, "%d calls ran warm", r.CallsWarm)
					}
				})
			}
			both.Wait()
			assert.Equal(t, outcomes[0], outcomes[1])
		})
	}
}

func TestIdlePythonsGoWhenAnotherProgramTakesTheMemory(t *testing.T) {
	t.Parallel()
	s, group := newSmallSite(t, true, 512)
	// With a TTL, little-used Pythons do not leave by themselves before the memory is gone.
	_, wait := s.start(harness.Playbook{Environ: []string{byDefault, "TURBO_TTL=10m"}, Tasks: "- {name: score, shell: cat /proc/self/oom_score_adj}\n" + gate("idle") + "- ping:"})
	s.pass("idle", func() {
		require.NotEmpty(t, s.onHost(pythonWords))
		s.WaitFor("idle Pythons to be the kernel's first choice", func() bool {
			return !slices.ContainsFunc(s.onHost(pythonWords), func(p reaper.ProcessID) bool { return s.Read(p.Path("oom_score_adj")) != "1000\n" })
		})
		s.shell(fmt.Sprintf(`echo 0 >%s/cgroup.procs; python3 -c 'import time; held = b"x" * (220 << 20); time.sleep(3000)' >/dev/null 2>&1 &`, group.Dir))
		s.WaitFor("the daemon to leave", func() bool { return len(s.onHost(pythonWords))+len(s.onHost(daemonWords)) == 0 })
	})
	played := wait()
	assert.Zero(t, played.Exit)
	assert.Equal(t, strings.TrimSpace(s.Read("/proc/self/oom_score_adj")), played.Task("score").Result["stdout"])
	assert.Zero(t, group.Kills())
	assert.Equal(t, []string{protocol.CodeLowMemory}, codes(s.report().Degraded))
	assert.Equal(t, []string{protocol.CodeLowMemory}, codes(s.report().Cold))
}

func TestABecomeUserGetsADaemonWithTheirSecondCall(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.succeed(harness.Playbook{Environ: []string{byDefault}, Tasks: `
- {ping: , become: true, become_user: "{{ item }}", loop: [app, guarded, root, app, app]}
- {dnf: {name: tree}, when: false}`})
	assert.Equal(t, 3, s.report().CallsWarm)
	assert.Equal(t, []string{protocol.CodeFirstCall}, codes(s.report().Cold))
	assert.Len(t, s.onHost(daemonWords), 2)
	assert.NotContains(t, s.shell("cat /run/turbod-0/*.log /tmp/turbod-*/*.log"), "dnf", "a skipped task's module was imported")
}

func TestAnAsyncJobHoldsOnlyItsOwnWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.succeed(harness.Playbook{Plays: benchPlay(t, "job"), Environ: []string{"TURBO_TTL=3"}})
	s.WaitFor("the job, and no other Python of ours", func() bool { return len(s.onHost("sleep 3000")) == 1 && len(s.onHost(pythonWords)) == 1 })
	job, _ := s.onHost("sleep 3000")[0].Look()
	assert.Equal(t, s.onHost(pythonWords)[0].PID, job.Parent)
}

func TestANearlyFullDiskIsLeftToTheHost(t *testing.T) {
	t.Parallel()
	for disk, c := range map[string]struct {
		free   int // KiB
		become bool
	}{"/tmp": {1024, false}, "/run": {1536, true}} {
		t.Run(strings.TrimPrefix(disk, "/"), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, true)
			s.shell(fmt.Sprintf("mount -o remount,size=8m %s; head -c $(($(df -k --output=avail %[1]s | tail -1) - %d))K /dev/zero >%[1]s/filler", disk, c.free))
			free := func() string { return s.shell("df -k --output=avail " + disk + " | tail -1") }
			before := free()
			plays, _, _ := strings.Cut(benchPlay(t, "job"), "    - command: sleep")
			s.succeed(harness.Playbook{Plays: plays, Vars: map[string]any{"ansible_become": c.become}, Environ: []string{byDefault}})
			assert.Equal(t, []string{protocol.CodeLowDisk}, codes(s.report().Cold))
			if after := free(); !c.become { // sudo and PAM have their own files in /run
				assert.Equal(t, before, after)
			}
			assert.Equal(t, "0", s.shell("find "+disk+"/turbod-[0-9]* -type f -size +0 | wc -l"))
		})
	}
}

func TestAVirtualenvsCopyOfPythonCanBeReplaced(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		return s.succeed(harness.Playbook{Tasks: `
- command: &make python3 -m venv --copies --without-pip /home/deploy/venv
- &use {name: use, setup: {gather_subset: [python, "!all", "!min"]}, vars: {ansible_python_interpreter: /home/deploy/venv/bin/python}}
- command: *make
- *use
- raw: cd venv/bin && cp $(readlink -f /usr/bin/python3) python
- *use`})
	})
	assert.Contains(t, fmt.Sprint(played.All("use")[2].Result), "executable:/home/deploy/venv/bin/python")
	s.assertWarm(5)
}
