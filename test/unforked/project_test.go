package unforked

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/harness"
)

var strategies = []string{"linear", "free", "host_pinned"}

// Only an INI inventory can give a tuple.
const localHosts = "h[1:2] ansible_connection=local pair='([1], {2: [3]})'\n[spare]\nh[3:4] ansible_connection=local\n"

// A scenario is a playbook, and how to run it.
type scenario struct {
	harness.Playbook

	strategy string
	files    map[string]string // More than those of testdata/project.
	// overlaps says that hosts run side by side, so that the order of the output varies.
	overlaps bool
	// wrapper goes after "turbod run".
	wrapper []string
	// connect returns an inventory, and patterns for what is peculiar to its hosts.
	connect func(*harness.Sandbox) (inventory string, peculiar []string)
	// drive runs the command, if the test has more to do than to wait.
	drive func(*harness.Sandbox, *exec.Cmd) harness.Output
}

// An outcome is all that a run showed, without what differs between two stock runs.
type outcome struct {
	events         map[string][]string // By play and host.
	stdout, stderr []string
	calls          []string // Of the user's plugins.
	exit           int
	tasks          []task
	report         report.Report
}

// A task is one host's run of one task.
type task struct {
	Task   string
	Tags   []string
	Forked bool
}

var random = regexp.MustCompile(`(ansible-(?:tmp|moduletmp|local)-|jid=)[\w.-]+|(_payload_|/tmp|/\.|BECOME-SUCCESS-)(?:[a-z]{32}|[a-z0-9_]{8})\b`)

func plays(t *testing.T, names ...string) (text string) {
	t.Helper()
	for _, name := range names {
		content, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		text += string(content)
	}
	return text
}

func (c scenario) run(t *testing.T, way harness.Way) outcome {
	t.Helper()
	s := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(s.Work, os.DirFS("testdata/project")))
	for name, text := range c.files {
		s.Write(name, text)
	}
	book := c.Playbook
	book.Way, book.Pipelining, book.Inventory = way, true, cmp.Or(book.Inventory, localHosts)
	peculiar := []string{regexp.QuoteMeta(s.Dir)}
	if c.connect != nil {
		var more []string
		book.Inventory, more = c.connect(s)
		peculiar = append(peculiar, more...)
	}
	book.Vars = map[string]any{"in_step": c.strategy == "linear"}
	// The hash seed orders sets.
	book.Environ = append([]string{"PYTHONHASHSEED=1", "ANSIBLE_STRATEGY=" + cmp.Or(c.strategy, "linear")}, book.Environ...)
	cmd, results := s.PlayCommand(book)
	if way == harness.Run {
		cmd.Args = slices.Insert(cmd.Args, 2, append([]string{"--report", s.Path("report.json")}, c.wrapper...)...)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	drive := c.drive
	if drive == nil {
		drive = (*harness.Sandbox).Run
	}
	out := drive(s, cmd)
	s.ReadReport(results, out) // It notices a callback that failed.

	place := regexp.MustCompile(strings.Join(peculiar, "|"))
	lines := func(text string, sorted bool) []string {
		all := strings.Split(random.ReplaceAllString(place.ReplaceAllString(text, "1"), "$1$2*"), "\n")
		if sorted {
			slices.Sort(all)
		}
		return slices.DeleteFunc(all, func(line string) bool { return line == "" })
	}
	o := outcome{
		events: map[string][]string{}, stdout: lines(out.Stdout, false), stderr: lines(out.Stderr, c.overlaps),
		calls: lines(s.Read("calls.log"), c.overlaps), exit: out.Exit,
	}
	if way == harness.Run {
		require.NoError(t, json.Unmarshal([]byte(s.Read("report.json")), &o.report), out)
	}
	if c.Env.Core < 19 { // There the main process too imports filters, as often as it looks for one.
		o.calls = slices.DeleteFunc(o.calls, func(line string) bool { return strings.Contains(line, "import of") })
	}
	for _, line := range lines(s.Read("events.jsonl"), false) {
		var event struct{ Play, Host string }
		require.NoError(t, json.Unmarshal([]byte(line), &event), line)
		key := fmt.Sprintf("the events of %q for %s", event.Play, cmp.Or(event.Host, "no host"))
		o.events[key] = append(o.events[key], line)
	}
	require.NotEmpty(t, o.events, out)
	for _, line := range lines(s.Read("processes.jsonl"), false) {
		o.tasks = append(o.tasks, task{})
		require.NoError(t, json.Unmarshal([]byte(line), &o.tasks[len(o.tasks)-1]))
	}
	return o
}

// check runs the scenario stock, which must end with one of these statuses, and under turbod.
func (c scenario) check(t *testing.T, exits ...int) (stock, warm outcome) {
	t.Helper()
	stock = c.run(t, harness.Stock)
	require.Contains(t, exits, stock.exit, "stock: %s", last(stock.stdout, stock.stderr))
	warm = c.run(t, harness.Run)
	for _, problem := range slices.Concat(c.differences(stock, warm), c.misplaced(warm)) {
		t.Error(problem)
	}
	c.checkReport(t, warm)
	return stock, warm
}

func last(streams ...[]string) (text string) {
	for _, lines := range streams {
		text += strings.Join(lines[max(0, len(lines)-30):], "\n") + "\n"
	}
	return text
}

// differences has the first of each play and host, and of each kind of output.
func (c scenario) differences(stock, warm outcome) (found []string) {
	compare := func(what string, stock, warm []string) {
		stock, warm = append(slices.Clone(stock), "<nothing more>"), append(slices.Clone(warm), "<nothing more>")
		for i := range min(len(stock), len(warm)) {
			if stock[i] != warm[i] {
				found = append(found, fmt.Sprintf("%s differ at %d:\nstock:  %s\nturbod: %s", what, i, around(stock[i], warm[i]), around(warm[i], stock[i])))
				return
			}
		}
	}
	keys := slices.Concat(slices.Collect(maps.Keys(stock.events)), slices.Collect(maps.Keys(warm.events)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		compare(key, stock.events[key], warm.events[key])
	}
	if !c.overlaps {
		compare("the lines of stdout", stock.stdout, warm.stdout)
	}
	compare("the lines of stderr", stock.stderr, warm.stderr)
	compare("the calls of the user's plugins", stock.calls, warm.calls)
	compare("the exit statuses", []string{fmt.Sprint(stock.exit)}, []string{fmt.Sprint(warm.exit)})
	return found
}

// around shortens a line to its start, and the place where it parts from the other.
func around(line, other string) string {
	const context = 250
	at := 0
	for at < min(len(line), len(other)) && line[at] == other[at] {
		at++
	}
	line = line[:min(len(line), at+context)]
	if at > 2*context {
		return line[:context] + " … " + line[at-context:]
	}
	return line
}

func (c scenario) alwaysForks() bool {
	return c.Env.Core < 19 || slices.Contains(c.Environ, "TURBO_FORK_TASKS=yes")
}

// misplaced names the tasks that did not end where their tags say.
func (c scenario) misplaced(warm outcome) (found []string) {
	heavy := 0 // With several hosts, a slow machine may send any task to a fork.
	for _, why := range warm.report.Forks {
		if c.overlaps && strings.Contains(why.Reason, "computes much") {
			heavy += why.Count
		}
	}
	for _, task := range warm.tasks {
		mustFork := c.alwaysForks() || slices.Contains(task.Tags, "fork")
		if mustFork && !task.Forked {
			found = append(found, task.Task+" had no fork")
		} else if task.Forked && !mustFork && !slices.Contains(task.Tags, "either") {
			if heavy--; heavy < 0 {
				found = append(found, fmt.Sprint(task.Task, " had a fork, for one of these reasons: ", warm.report.Forks))
			}
		}
	}
	return found
}

// checkReport holds turbod's counts against what the callback saw.
func (c scenario) checkReport(t *testing.T, warm outcome) {
	t.Helper()
	assert.Empty(t, warm.report.Degraded)
	if c.alwaysForks() {
		assert.Zero(t, warm.report.TasksUnforked)
		assert.Positive(t, warm.report.TasksForked)
	} else if warm.exit == 0 {
		assert.Equal(t, warm.unforked(), warm.report.TasksUnforked, "tasks without a fork")
		assert.Equal(t, len(warm.tasks)-warm.unforked(), warm.report.TasksForked, "tasks with a fork")
	}
}

func (o outcome) unforked() (count int) {
	for _, task := range o.tasks {
		if !task.Forked {
			count++
		}
	}
	return count
}

func under(t *testing.T, chosen []string, test func(t *testing.T, strategy string)) {
	t.Helper()
	for _, strategy := range chosen {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			test(t, strategy)
		})
	}
}
