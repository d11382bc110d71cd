package run

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/harness"
)

// Load lengthens any part of a run, so each is held only to its least, and their sum to the run's own time.
func TestTheReportSaysWhereTheTimeWent(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		began := time.Now()
		played := s.Play(harness.Playbook{
			Env: env, Way: harness.Run, Hosts: 4, Pipelining: true,
			Environ: []string{"TURBO_SUMMARY=yes", "TURBO_REPORT=report.json", "TURBO_WITHOUT=warming"},
			Tasks: `
- {name: first, ping: {}, run_once: true}
- {name: meet, shell: "touch {{ data }}/{{ inventory_hostname }}; until [ $(ls {{ data }} | wc -l) = 4 ]; do sleep 0.05; done; sleep 2"}
- {name: poll, shell: "test -e {{ data }}/tried || ! touch {{ data }}/tried", register: r, until: r.rc == 0, delay: 1, run_once: true}
- pause: {seconds: 1}
- {name: lookup, debug: {msg: "{{ lookup('pipe', 'sleep 1') }}"}, run_once: true}
`,
		})
		r := readReport(t, s)
		assert.Less(t, r.Seconds, time.Since(began).Seconds(), "four hosts that wait together count once")
		assert.InDelta(t, r.Seconds, r.AnsibleSeconds+r.HostWaitSeconds+r.WarmupWaitSeconds+r.PauseSeconds, 1e-6)
		assert.Greater(t, r.AnsibleSeconds, 1.0)
		assert.Greater(t, r.HostWaitSeconds, 2.5)
		assert.Greater(t, r.PauseSeconds, 0.99)
		assert.Positive(t, r.WarmupWaitSeconds)
		tasks := map[string]report.Task{}
		for _, task := range r.SlowestTasks {
			tasks[task.Name] = task
		}
		require.Len(t, tasks, 5)
		assert.Equal(t, []any{4, 1}, []any{tasks["meet"].Runs, tasks["pause"].Runs})
		assert.Greater(t, tasks["meet"].Seconds, 2.0)
		assert.Less(t, tasks["meet"].Seconds, r.Seconds-3)
		assert.Regexp(t, `/play1\.yml:6$`, tasks["meet"].Path)
		assert.Regexp(t, `turbod: [\d.]+ s: [\d.]+ s in Ansible, [\d.]+ s waiting for hosts, [\d.]+ s waiting for warm-ups, [\d.]+ s in pauses`, played.Stderr)
		assert.Equal(t, 3, strings.Count(played.Stderr, "turbod: slowest: "))
	})
}

func TestTheNamesOfTheSlowestTasksHoldNoSecret(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", s.Write("password", "open sesame"))
		s.Write("hidden.yml", "- {name: in a file hunter2, debug: {msg: hello}}\n")
		s.Write("secrets.yml", "secret: hunter2\nchosen: debug\n")
		require.Zero(t, s.Run(s.Command(env.Program("ansible-vault"), "encrypt", "hidden.yml", "secrets.yml")).Exit)
		s.Play(harness.Playbook{
			Env: env, Way: harness.Run, Args: []string{"-e", "@secrets.yml"}, Environ: []string{"TURBO_REPORT=report.json"},
			Tasks: `
- {name: "show {{ secret }}", debug: {msg: hello}}
- {name: "hide {{ secret }}", debug: {msg: "{{ item }}"}, loop: ["{{ secret }}"], no_log: true}
- command: echo hunter2
- action: "{{ chosen }} msg=hunter2"
- import_tasks: hidden.yml
`,
		})
		var names []string
		for _, task := range readReport(t, s).SlowestTasks {
			names = append(names, task.Name)
		}
		assert.ElementsMatch(t, []string{"show {{ secret }}", "hide {{ secret }}", "command", "{{ chosen }}", "(encrypted)"}, names)
		assert.NotContains(t, s.Read("report.json"), "hunter2")
	})
}

// A lookup can see the main process as its fork has it.
func TestNothingIsMeasuredForNobody(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("lookup_plugins/measured.py", `import sys
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        return ["measured" if sys.modules["turbod_controller.timing"]._clock else "nothing"]
`)
	for setting, want := range map[string]string{"no": "nothing", "yes": "measured"} {
		played := s.Play(harness.Playbook{
			Env: harness.Env(t, "old"), Way: harness.Run, Environ: []string{"TURBO_SUMMARY=" + setting},
			Tasks: `- {name: look, debug: {msg: "{{ lookup('measured') }}"}}`,
		})
		assert.Equal(t, want, played.Task("look").Result["msg"])
	}
}
