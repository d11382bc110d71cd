package templates

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A project is a sandbox with the plugins and templates of testdata/project.
type project struct {
	*harness.Sandbox

	t *testing.T
}

func newProject(t *testing.T) project {
	t.Helper()
	s := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(s.Path("."), os.DirFS("testdata/project")))
	require.NoError(t, os.Mkdir(s.Path("connection_plugins"), 0o700))
	return project{s, t}
}

// events runs a playbook, and returns its callback events as the results of a report.
func (p project) events(book harness.Playbook) (byHost map[string][]any, report *harness.Report) {
	p.t.Helper()
	// The hash seed orders sets, and bytecode would hide an edit of a plugin within one second.
	book.Environ = append(book.Environ, "PYTHONHASHSEED=1", "PYTHONDONTWRITEBYTECODE=1", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false")
	if book.Way == harness.Run {
		book.Environ = append(book.Environ, "TURBO_REPORT="+p.Path("report.json"))
	}
	report = p.Play(book)
	if book.Way == harness.Run {
		assert.NotContains(p.t, p.Read("report.json"), "hook_step", "a speed-up was lost")
	}
	require.NoError(p.t, json.Unmarshal([]byte(strings.ReplaceAll(p.Read("events.json"), p.Dir, "")), &byHost))
	return byHost, report
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestEventsAreStocks(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkEvents)
}

func checkEvents(t *testing.T, env harness.Environment) {
	t.Helper()
	book := harness.Playbook{
		Env: env, Inventory: "h[1:2] ansible_connection=local\n", Args: []string{"--forks", "1"},
		Plays: read(t, "variables.yml") + read(t, "templates.yml"),
	}
	stock, stockReport := newProject(t).events(book)
	book.Way = harness.Run
	warm, warmReport := newProject(t).events(book)
	assertSameEvents(t, stock, warm)
	assert.Equal(t, strings.Count(stockReport.Stderr, "WARNING"), strings.Count(warmReport.Stderr, "WARNING"), warmReport.Stderr)
}

func assertSameEvents(t *testing.T, stock, warm map[string][]any) {
	t.Helper()
	require.NotEmpty(t, stock)
	require.Len(t, warm, len(stock))
	for host, events := range stock {
		for i := range min(len(events), len(warm[host])) {
			require.Equal(t, events[i], warm[host][i], "event %d of %s", i, host)
		}
		require.Len(t, warm[host], len(events), host)
	}
}

func TestSlowWorkIsSpared(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkSlowWork)
}

func checkSlowWork(t *testing.T, env harness.Environment) {
	t.Helper()
	book := harness.Playbook{
		Env: env, Hosts: 3, Plays: read(t, "work.yml"),
		Args: []string{"--forks", "1"},
	}
	count := func(way harness.Way) map[string]int {
		p, calls := newProject(t), map[string]int{}
		book.Way = way
		p.events(book)
		for name := range strings.FieldsSeq(p.Read("work.log")) {
			calls[name]++
		}
		return calls
	}
	stock, warm := count(harness.Stock), count(harness.Run)
	for function, sinceCore := range map[string]int{
		"compile": 0, "compile_expression": 19, "_iter_modules_impl": 19, "_lazy_values": 19, "getouterframes": 21,
		"module_response_deepcopy": 0, "strip_internal_keys": 0, "all": 0, "tag": 20,
	} {
		if book.Env.Core >= sinceCore {
			assert.Positive(t, stock[function], function)
			assert.LessOrEqual(t, warm[function], stock[function]/2, function)
		}
	}
}
