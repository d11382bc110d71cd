package parity

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/protocol"
	"turbod/test/harness"
)

var warmWays = []harness.Way{harness.Interpreter, harness.Run}

// controllerOnly are the actions in our groups that run no module.
var controllerOnly = []string{"ansible.builtin.debug", "ansible.builtin.script"}

// A loss is a kind of degraded event: its code, and part of its module's name or of its reason.
type loss struct{ code, part string }

func (l loss) matches(event protocol.Event) bool {
	return event.Code == l.code && strings.Contains(event.Module+" "+event.Reason, l.part)
}

// expectedLosses are the only degraded events that a suite may cause, each with its reason.
var expectedLosses = []loss{
	{protocol.CodeTokenNotKept, "without turbod run"}, // the client alone cannot see what else a play does
}

// suite is a set of groups, and what they need in order to run.
type suite struct {
	groups  string   // A directory under testdata.
	only    []string // Some of its groups; nil means all.
	env     harness.Environment
	python  string
	environ []string
	vars    map[string]any
	// secondUser, if set, has a runtime directory of that name in the sandbox.
	secondUser string
	// prepare puts the sandbox and the servers in the same state before each run.
	prepare func(*testing.T, *harness.Sandbox)
}

// shortSuite needs no collection and no server.
func shortSuite(env harness.Environment) suite {
	return suite{groups: "short", env: env, prepare: func(*testing.T, *harness.Sandbox) {}}
}

// compare runs the suite stock, then in each warm way, and returns the stock run.
func (s suite) compare(t *testing.T) *harness.Report { return s.compareIn(t, warmWays...) }

func (s suite) compareIn(t *testing.T, ways ...harness.Way) *harness.Report {
	plays := s.seededPlays(t)
	sandbox, stock := s.play(t, plays, harness.Stock)
	sandbox.KillOldTurboServers()
	calls := checkOutcomes(t, stock)

	for _, way := range ways {
		t.Run(way.String(), func(t *testing.T) {
			sandbox, warm := s.play(t, plays, way)
			for _, difference := range harness.Diff(stock, warm) {
				t.Error(difference)
			}
			// TURBO_STRICT cannot speak for a task that never reached the client.
			if way == harness.Run { // A become user's daemon may have left, and its count with it.
				assert.GreaterOrEqual(t, assertNothingLost(t, sandbox).CallsWarm, calls, "warm calls in the report")
			} else {
				assert.GreaterOrEqual(t, s.warmCalls(t, sandbox), calls, "calls that the daemons served")
			}
			for _, event := range sandbox.Events(protocol.EventDegraded) {
				if !slices.ContainsFunc(expectedLosses, func(l loss) bool { return l.matches(event) }) {
					t.Errorf("unexpected loss of speed in %s: %s: %s", event.Module, event.Code, event.Reason)
				}
			}
		})
	}
	return stock
}

// assertNothingLost checks in a run's report that no call was cold and no speed-up was switched off.
func assertNothingLost(t *testing.T, sandbox *harness.Sandbox) (counted report.Report) {
	require.NoError(t, json.Unmarshal([]byte(sandbox.Read("report.json")), &counted))
	assert.Empty(t, slices.Concat(counted.Cold, counted.Bypassed, counted.Degraded))
	return counted
}

func (s suite) seededPlays(t *testing.T) string {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PARITY_SEED"), "1"), 10, 64)
	require.NoError(t, err, "PARITY_SEED")
	t.Logf("PARITY_SEED=%d", seed)
	return s.plays(t, rand.New(rand.NewPCG(seed, uint64(s.env.Core))))
}

func (s suite) plays(t *testing.T, random *rand.Rand) string {
	files, err := filepath.Glob(filepath.Join(harness.Root(t), "test/parity/testdata", s.groups, "*.yml"))
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(file string) bool { return s.only != nil && !slices.Contains(s.only, groupName(file)) })
	require.NotEmpty(t, files)
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	var text strings.Builder
	for i, file := range files {
		tasks, err := os.ReadFile(file)
		require.NoError(t, err)
		fmt.Fprintf(&text, playTemplate, groupName(file), i%2 == 0, strings.ReplaceAll(string(tasks), "\n", "\n    "))
	}
	return text.String()
}

func groupName(file string) string { return strings.TrimSuffix(filepath.Base(file), ".yml") }

const playTemplate = `
- name: %[1]s
  hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    dir: "{{ data }}/%[1]s"
    ansible_pipelining: %[2]t
  tasks:
    - name: make the directory for %[1]s
      file: {path: "{{ dir }}", state: directory}
    %[3]s
`

func (s suite) play(t *testing.T, plays string, way harness.Way) (*harness.Sandbox, *harness.Report) {
	sandbox := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(sandbox.Work, os.DirFS(filepath.Join(harness.Root(t), "test/parity/testdata/work"))))
	s.prepare(t, sandbox)
	// Stock gets the settings too, because modules report their environment.
	settings := []string{
		"TURBO_STRICT=1", "TURBO_TTL=10m", "TURBO_PYTHON=" + cmp.Or(s.python, s.env.Python), "TURBO_REPORT=" + sandbox.Path("report.json"),
	}
	return sandbox, sandbox.Play(harness.Playbook{
		Env: s.env, Python: s.python, Way: way, Plays: plays, Vars: s.vars, Environ: slices.Concat(s.environ, settings),
	})
}

// checkOutcomes holds each task to what its name promises, and returns how many ran a module.
func checkOutcomes(t *testing.T, stock *harness.Report) (calls int) {
	for _, task := range stock.Tasks {
		if ranModule(task) {
			calls++
		}
		if task.Status != "skipped" && !strings.HasPrefix(task.Name, "system:") {
			assert.Equal(t, strings.HasPrefix(task.Name, "fails:"), task.Status == "failed",
				"under stock Ansible, %q is %s: %.1500s", task.Name, task.Status, fmt.Sprint(task.Result))
		}
	}
	return calls
}

func ranModule(task harness.TaskResult) bool {
	return task.Status != "skipped" && !slices.Contains(controllerOnly, task.Action)
}

func (s suite) warmCalls(t *testing.T, sandbox *harness.Sandbox) (calls int) {
	daemons := sandbox.List()
	if s.secondUser != "" {
		var theirs []harness.Daemon
		out := sandbox.Run(sandbox.Command("sudo", "-u", s.secondUser,
			"env", "TURBO_RUNTIME_DIR="+sandbox.Dir+"/"+s.secondUser, harness.Turbod(t), "list", "--json"))
		require.NoError(t, json.Unmarshal([]byte(out.Stdout), &theirs), out)
		daemons = append(daemons, theirs...)
	}
	for _, daemon := range daemons {
		calls += daemon.Calls
	}
	return calls
}
