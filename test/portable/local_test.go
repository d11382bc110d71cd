package portable

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/ops/doctor"
	"turbod/protocol"
	"turbod/test/harness"
)

func turbod(t *testing.T) string { return harness.PortableBin(t) + "/turbod" }

const tasks = `
- {name: copy, copy: {content: "{{ 'hello' | upper }}", dest: "{{ data }}/greeting"}}
- {name: read, command: "cat {{ data }}/greeting"}
- {name: raw, raw: echo umount}
- {name: lookup, debug: {msg: "{{ lookup('file', data + '/greeting') }}"}}
`

func TestLocalModulesRunColdAndTheControllerKeepsItsSpeedUps(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		book := harness.Playbook{Env: env, Tasks: tasks}
		stock := harness.NewSandbox(t).Play(book)
		s := harness.NewSandbox(t)
		book.Way, book.Portable = harness.Run, true
		book.Environ = []string{"TURBO_STRICT=", "TURBO_CACHE_DIR", "TURBO_REPORT=" + s.Path("report.json")}
		assert.Empty(t, harness.Diff(stock, s.Play(book)))

		var counted report.Report
		require.NoError(t, json.Unmarshal([]byte(s.Read("report.json")), &counted))
		require.Len(t, counted.Cold, 1)
		assert.Equal(t, protocol.CodeNoDaemon, counted.Cold[0].Code)
		assert.Equal(t, protocol.ErrNoDaemon.Error(), counted.Cold[0].Reason)
		assert.Equal(t, 3, counted.CallsCold)
		assert.Empty(t, counted.Degraded)
		assert.Empty(t, s.Daemons())
		for _, kept := range []string{"plugins", "v1/payloads"} { // the wrapper's and the hook's
			entries, _ := os.ReadDir(s.Home + "/.cache/turbod/" + kept)
			assert.NotEmpty(t, entries, kept)
		}
	})
}

func TestStrictRefusesALocalModule(t *testing.T) {
	t.Parallel()
	played := harness.NewSandbox(t).Play(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Run, Portable: true, MayFail: true, Tasks: "- {name: ping, ping: }",
	})
	assert.Contains(t, played.Task("ping").Result["msg"], "TURBO_STRICT is set and this call would run cold: daemons need Linux")
}

func TestTheRunsSocketEndsWithIt(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const look = `import json, os; path = "/tmp/" + json.loads(os.environ["TURBO_HANDOVER"])["report_to"].split("/")[0]; os.stat(path); print(path)`
	out := s.Run(s.Command(turbod(t), "run", "--summary", harness.SystemPython, "-c", look))
	require.Zero(t, out.Exit, out)
	assert.NoFileExists(t, strings.TrimSpace(out.Stdout))
}

func TestTheClientBecomesPython(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	s.Setenv("TURBO_PYTHON", env.Python)
	client := harness.PortableBin(t) + "/turbo-client"
	for _, pipelining := range []bool{false, true} {
		book := harness.Playbook{
			Env: env, Pipelining: pipelining, MayFail: true, Vars: map[string]any{"ansible_python_interpreter": client},
			Tasks: "- {name: cold, ping: }\n- {name: strict, ping: , environment: {TURBO_STRICT: 'yes'}}",
		}
		played := s.Play(book)
		assert.Equal(t, "pong", played.Task("cold").Result["ping"])
		assert.Contains(t, played.Task("strict").Result["msg"], "would run cold: daemons need Linux")
	}
	s.Setenv("TURBO_STRICT", "1")
	cmd := s.Command(client)
	cmd.Stdin = strings.NewReader("print(6 * 7)")
	assert.Equal(t, "42\n", s.Run(cmd).Stdout, "a script that is no module")
}

func TestTheDaemonsCommandsSayThatThereIsNone(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, line := range []string{"list", "list --json", "list --links", "stop --all", "kill --all", "reload --all", "stop a.b", "inspect a.b", "logs a.b", "cancel a.b 1"} {
		linux, out := s.Turbod(strings.Fields(line)...), s.Run(s.Command(turbod(t), strings.Fields(line)...))
		assert.Equal(t, linux.Exit, out.Exit, line)
		assert.Equal(t, linux.Stdout, out.Stdout, line)
		assert.Equal(t, "turbod: "+protocol.ErrNoDaemon.Error()+"\n"+linux.Stderr, out.Stderr, line)
	}
	out := s.Run(s.Command(turbod(t), "serve", "--collection", "a.b"))
	assert.Equal(t, 1, out.Exit)
	assert.Contains(t, out.Stderr, "daemons need Linux")
}

func TestTheDoctorChecksTheHookAndTheAgents(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Setenv("PATH", filepath.Dir(harness.Env(t, "old").Program("ansible"))+":/usr/bin:/bin")
	out := s.Run(s.Command(turbod(t), "doctor", "--json"))
	require.Zero(t, out.Exit, out)
	var found doctor.Report
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &found))
	checks := map[string]doctor.Finding{}
	for _, finding := range found.Findings {
		checks[finding.Check] = finding
	}
	assert.Equal(t, doctor.OK, checks["hook"].Verdict)
	assert.Contains(t, checks["daemons"].Detail, "daemons need Linux")
	assert.Equal(t, doctor.Warn, checks["agents"].Verdict, "the harness builds one architecture")
	assert.NotContains(t, checks["agents"].Detail, runtime.GOARCH)
}
