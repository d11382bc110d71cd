package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

var (
	warmWays = []harness.Way{harness.Interpreter, harness.Run}

	// Each topic has a file in testdata/topics, whose tasks' names start with the topic. A task must
	// fail if its name has the word "fails", and succeed otherwise.
	topics = strings.Fields(`arguments result_types large endings warnings respawn secrets
		environment process_state upgrade cleanup threads siblings`)
	// residentTopics are about state that a resident worker must reset.
	residentTopics = strings.Fields("result_types endings warnings environment process_state upgrade cleanup siblings")
)

// secret is the marker that secrets.yml passes to a module.
const secret = "hushhush"

const threadedLibrary = `
import queue, threading
questions, answers = queue.Queue(), queue.Queue()
def work():
    while True:
        answers.put(2 * questions.get())
threading.Thread(target=work, daemon=True).start()
def ask(number):
    questions.put(number)
    return answers.get(timeout=30)
`

// A cell is one combination of what the topics must hold under.
type cell struct {
	env        string
	pipelining bool
}

func (c cell) String() string { return fmt.Sprintf("%s,pipelining=%t", c.env, c.pipelining) }

// The "backends" tag adds the opposite of this cell, and the "scale" tag the other two.
var defaultCell = cell{"new", true}

func TestResultsAndStateAreAsInStock(t *testing.T) { compareTopics(t, defaultCell) }

// checkCell runs in c all that the tests without a tag run in defaultCell.
func checkCell(t *testing.T, c cell) {
	t.Run(c.String(), func(t *testing.T) { compareTopics(t, c) })
	t.Run(c.String()+"/slow pipes", func(t *testing.T) { slowPipes(t, c) })
	t.Run(c.String()+"/own code", func(t *testing.T) { ownCode(t, c) })
}

func compareTopics(t *testing.T, c cell) {
	t.Parallel()
	_, stock := playTopics(t, c, harness.Stock, "auto", topics)
	for _, way := range warmWays {
		for mode, topics := range map[string][]string{"fork": topics, "resident": residentTopics} {
			t.Run(way.String()+"/"+mode, func(t *testing.T) {
				t.Parallel()
				b, warm := playTopics(t, c, way, mode, topics)
				for _, topic := range topics {
					t.Run(topic, func(t *testing.T) { assertSame(t, only(stock, topic), only(warm, topic)) })
				}
				pids := b.marks(b.Home + "/pids")
				if mode == "fork" {
					assert.Equal(t, len(pids), distinct(pids), "workers")
					assert.Equal(t, len(pids)-1, b.warmCalls(), "a respawn runs its module twice in one call")
					b.assertSecretIsNowhere(b.RuntimeDir, b.Tmp)
				} else {
					assert.LessOrEqual(t, distinct(pids), len(pids)*2/3, "workers must be reused")
					assert.Equal(t, len(pids), b.warmCalls())
				}
			})
		}
	}
}

func playTopics(t *testing.T, c cell, way harness.Way, mode string, topics []string) (box, *harness.Report) {
	b := newBox(t)
	for _, module := range playModules {
		b.Install(module)
	}
	b.Write("a/sdk.py", `version = "a"`)
	b.Write("b/sdk.py", `version = "b"`)
	b.Write("site/README", "")
	b.Write("threaded/sdk.py", threadedLibrary)
	var tasks strings.Builder
	for _, topic := range topics {
		tasks.WriteString(testdata(t, "topics/"+topic+".yml"))
	}
	report := b.Play(harness.Playbook{
		Env: harness.Env(t, c.env), Way: way, Pipelining: c.pipelining, Tasks: ignoringErrors(tasks.String()),
		Environ: []string{"TURBO_MODE=" + mode, "TZ=UTC"},
		Vars:    map[string]any{"size": 100_000, "other_python": harness.SystemPython},
	})
	assertOutcomes(t, report)
	return b, report
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func ignoringErrors(tasks string) string {
	return "- ignore_errors: true\n  block:" + strings.ReplaceAll("\n"+tasks, "\n", "\n    ")
}

// only returns the part of a report that belongs to one topic.
func only(report *harness.Report, topic string) *harness.Report {
	part := *report
	part.Tasks = slices.DeleteFunc(slices.Clone(report.Tasks), func(task harness.TaskResult) bool {
		return !strings.HasPrefix(task.Name, topic+" ")
	})
	return &part
}

// assertOutcomes keeps two runs from agreeing only because both are broken.
func assertOutcomes(t *testing.T, report *harness.Report) {
	t.Helper()
	for _, task := range report.Tasks {
		assert.Equal(t, strings.Contains(task.Name, " fails "), task.Status == "failed",
			"%q is %s: %.3000s", task.Name, task.Status, fmt.Sprint(task.Result))
	}
}

func assertSame(t *testing.T, stock, warm *harness.Report) {
	t.Helper()
	assert.NotEmpty(t, stock.Tasks)
	for _, difference := range harness.Diff(stock, warm) {
		t.Error(difference)
	}
}

// eachWay runs test side by side for each way to run a playbook warm.
func eachWay(t *testing.T, test func(*testing.T, box, harness.Way)) {
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newBox(t), way)
		})
	}
}
