package run

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/harness"
)

func counts(reasons []report.Reason) (all []string) {
	for _, r := range reasons {
		all = append(all, fmt.Sprint(r.Code, " ", r.Count))
	}
	return all
}

func TestTheReportSaysWhatHappenedAndWhy(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		// It stands in for ssh, so no host is contacted.
		ssh := s.Write("ssh", "#!/bin/sh\ncat > /dev/null; echo '{}'\n")
		played := s.Play(harness.Playbook{
			Env: env, Way: harness.Run, MayFail: true, Pipelining: true, Inventory: "far ansible_ssh_executable=" + ssh + "\n",
			Environ: []string{"TURBO_STRICT", "TURBO_SUMMARY=on", "TURBO_REPORT=report.json", "SECRET=hunter2"},
			Tasks: `
- ping:
- {ping: {data: hunter2}, loop: [1, 2], delegate_to: localhost}
- {ping: {}, delegate_to: localhost, environment: {TURBO_RUNTIME_DIR: /dev/null}}
- {ping: {}, delegate_to: localhost, environment: {PYTHONPATH: "{{ sandbox }}/work/site"}}
- fail:
`, Vars: map[string]any{"unused": s.Write("site/sitecustomize.py", "import os, sys\nif sys.argv[0].endswith('boot.py'): os._exit(3)\n")},
		})
		assert.Equal(t, 2, played.Exit)
		r := readReport(t, s)
		assert.Equal(t, []int{1, 2, 2, 1}, []int{r.Controllers, r.CallsWarm, r.CallsCold, r.CallsBypassed})
		assert.ElementsMatch(t, []string{"runtime_dir 1", "python_start 1"}, counts(r.Cold))
		assert.Equal(t, []string{"ssh_off 1"}, counts(r.Bypassed))
		assert.Positive(t, r.Warmups)
		assert.Positive(t, r.WarmupSeconds)
		assert.Equal(t, []string{"local", "stock", "ssh_off"}, []string{r.Hosts["localhost"].Route, r.Hosts["far"].Route, r.Hosts["far"].Code})
		assert.NotContains(t, s.Read("report.json"), "hunter2")
		assert.Contains(t, played.Stderr, "turbod: 1 call bypassed turbod (1: the host is reached by SSH, and --ssh is not set)\n")
		assert.Contains(t, played.Stderr, "turbod: hint: Add --ssh")

		assert.Len(t, s.Events("cold"), 1, "only one had a directory to log in")
		logs := s.Turbod("logs").Stdout
		assert.Regexp(t, ` start +ansible.builtin: `, logs)
		assert.Regexp(t, ` cold +ansible.builtin.ping: `, logs)
	})
}

func TestADeclinedCallIsSentOnce(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	s.Start(s.Command("setpriv", "--no-new-privs", harness.Turbod(t), "serve", "--collection", "ansible.builtin", "--ttl", "10m"))
	s.WaitFor("the daemon", func() bool { return len(s.List()) == 1 })
	out := s.Turbod("run", "--report", "report.json", env.Program("ansible"), "localhost", "-m", "ping")
	assert.Contains(t, out.Stdout, "pong", out)
	assert.Equal(t, []string{"caller_identity 1"}, counts(readReport(t, s).Cold))
	assert.Len(t, s.Events("decline"), 1)
	assert.Len(t, s.Events("cold"), 1)
}

func TestMitogensStrategyIsNoticed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, env := harness.NewSandbox(t), harness.Env(t, name)
			for _, library := range []string{"mitogen", "ansible_mitogen"} {
				require.Zero(t, s.Run(s.Command("cp", "-r", harness.Env(t, "new").SitePackages()+"/"+library, ".")).Exit)
			}
			s.Write("ansible.cfg", "[defaults]\nstrategy = mitogen_linear\nstrategy_plugins = ansible_mitogen/plugins/strategy\n")
			played := s.Play(harness.Playbook{Env: env, Way: harness.Run, MayFail: true, Environ: []string{"TURBO_SUMMARY=1"}, Tasks: `
- {name: lenient, ping: {}, environment: {TURBO_STRICT: no}}
- {name: strict, ping: {}}
`})
			assert.Equal(t, "ok", played.Task("lenient").Status)
			assert.Contains(t, played.Task("strict").Result["msg"], "TURBO_STRICT is set and this call would run cold: Mitogen's strategy runs the task")
			assert.Contains(t, played.Stderr, "turbod: 2 calls bypassed turbod (2: Mitogen's strategy runs the task)\n")

			s.Setenv("PATH", env.Dir+"/bin:/usr/bin:/bin")
			doctor := s.Turbod("doctor")
			assert.Zero(t, doctor.Exit, doctor)
			said := strings.Join(strings.Fields(doctor.Stdout), " ")
			assert.Contains(t, said, fmt.Sprintf("ok ansible turbod run starts %s, which is ansible-playbook [core 2.%d.", env.Program("ansible-playbook"), env.Core))
			assert.Contains(t, said, "warn strategy mitogen_linear is set in "+s.Path("ansible.cfg"))
			assert.Regexp(t, `ok warm call \d+ ms for \S+/ansible localhost -m ping`, said)
		})
	}
}

func TestTheReportIsWrittenAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	s, process := startLingering(t, harness.Env(t, "old"), "TURBO_REPORT=report.json")
	require.NoError(t, syscall.Kill(-process.PID, syscall.SIGINT))
	assert.NotZero(t, process.Wait().Exit)
	assert.Equal(t, 2, readReport(t, s).CallsWarm)
}

func TestBadRunSettingsStopTheRunBeforeItStarts(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	assert.Equal(t, "turbod: cannot write the report: "+s.Path("no")+": no such file or directory\n", s.Turbod("run", "--report", "no/r.json", "touch", "ran").Stderr)
	assert.Contains(t, s.Turbod("run", "--report", ".", "touch", "ran").Stderr, "is a directory")
	s.Setenv("TURBO_SUMMARY", "short")
	assert.Contains(t, s.Turbod("run", "touch", "ran").Stderr, "TURBO_SUMMARY is not valid: use yes")
	assert.NoFileExists(t, s.Path("ran"))

	s.Setenv("TURBO_SUMMARY", "yes")
	assert.Empty(t, s.Turbod("run", "--summary=false", "true").Stderr)
	assert.Contains(t, s.Turbod("run", "true").Stderr, "no Ansible command loaded turbod's hook")
}
