package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"turbod/ops/advice"
)

const (
	maxShown  = 3   // tasks, and reasons of each kind
	leastSlow = 0.5 // seconds
)

// What is said of a run without controllers.
const (
	NoHook     = "no Ansible command loaded turbod's hook"
	NoHookHint = "A command that starts Ansible must pass its environment on, ANSIBLE_VARS_PLUGINS included."
)

const seeLogs = "see turbod logs"

// Summary returns the closing lines of a run. The last has the counts of calls.
func (r Report) Summary() []string {
	var lines, hints []string
	if r.Controllers == 0 {
		lines = append(lines, NoHook)
		hints = append(hints, NoHookHint)
	}
	if r.Seconds > 0 {
		lines = append(lines, r.times())
	}
	lines = append(lines, r.slowest()...)
	if r.TasksForked+r.TasksUnforked > 0 {
		lines = append(lines, fmt.Sprintf("%s ran without a fork, %d with one%s", counted(r.TasksUnforked, "task"), r.TasksForked, explained(r.Forks, "other reasons")))
	}
	if r.CallsBypassed > 0 {
		lines = append(lines, counted(r.CallsBypassed, "call")+" bypassed turbod"+explained(r.Bypassed, seeLogs))
	}
	if r.CallsByInterpreter > 0 {
		lines = append(lines, counted(r.CallsByInterpreter, "call")+" had turbo-client as the interpreter; turbod list on the host counts those")
	}
	if len(r.Degraded) > 0 {
		lines = append(lines, "some speed was lost"+explained(r.Degraded, seeLogs))
	}
	for _, list := range [][]Reason{r.Cold, r.Bypassed, r.Degraded} {
		for _, reason := range list[:min(len(list), maxShown)] {
			if reason.Hint != advice.Fallback && !slices.Contains(hints, reason.Hint) {
				hints = append(hints, reason.Hint)
			}
		}
	}
	for _, hint := range hints {
		lines = append(lines, "hint: "+hint)
	}
	return append(lines, fmt.Sprintf("%s warm, %d cold%s", counted(r.CallsWarm, "call"), r.CallsCold, explained(r.Cold, seeLogs)))
}

// times rounds the parts so that they add up to the total that it shows.
func (r Report) times() string {
	var parts []string
	sum, shown := 0.0, 0.0
	for _, part := range []struct {
		seconds  float64
		what     string
		optional bool
	}{
		{r.AnsibleSeconds, "in Ansible", false},
		{r.HostWaitSeconds, "waiting for hosts", false},
		{r.WarmupWaitSeconds, "waiting for warm-ups", false},
		{r.PauseSeconds, "in pauses and prompts", true},
	} {
		sum += part.seconds
		tenths := math.Round(10*sum) - shown
		if shown += tenths; tenths > 0 || !part.optional {
			parts = append(parts, fmt.Sprintf("%.1f s %s", tenths/10, part.what))
		}
	}
	return fmt.Sprintf("%.1f s: %s", shown/10, strings.Join(parts, ", "))
}

// slowest leaves out tasks that are too quick to matter, and the only task of a command.
func (r Report) slowest() (lines []string) {
	for _, task := range r.SlowestTasks[:min(len(r.SlowestTasks), maxShown)] {
		if len(r.SlowestTasks) == 1 || task.Seconds < max(leastSlow, r.Seconds/100) {
			break
		}
		line := fmt.Sprintf("slowest: %.1f s %s", task.Seconds, task.Name)
		if task.Path != "" {
			line += " (" + shortened(task.Path) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// shortened keeps enough of a path to tell one role's main.yml from another's.
func shortened(path string) string {
	names := strings.Split(path, "/")
	keep := 1
	if len(names) > 3 && slices.Contains([]string{"tasks", "handlers"}, names[len(names)-2]) {
		keep = 3
	}
	return strings.Join(names[len(names)-keep:], "/")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// explained names the commonest reasons, and calls the others rest.
func explained(list []Reason, rest string) string {
	if len(list) == 0 {
		return ""
	}
	var parts []string
	others := 0
	for i, reason := range list {
		if i < maxShown {
			parts = append(parts, fmt.Sprintf("%d: %s", reason.Count, reason.Reason))
		} else {
			others += reason.Count
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("%d: %s", others, rest))
	}
	return " (" + strings.Join(parts, "; ") + ")"
}
