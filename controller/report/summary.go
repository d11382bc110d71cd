package report

import (
	"fmt"
	"slices"
	"strings"

	"turbod/ops/advice"
)

// maxShown is how many reasons of each kind a summary names.
const maxShown = 3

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
	if r.Warmups > 0 {
		lines = append(lines, fmt.Sprintf("%s took %.1f s", counted(r.Warmups, "warm-up"), r.WarmupSeconds))
	}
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
