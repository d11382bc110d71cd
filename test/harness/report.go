package harness

import (
	"encoding/json"
	"strings"
)

// Report is the outcome of a playbook.
type Report struct {
	Output
	Tasks []TaskResult // In the order that they ended.

	t T
}

// TaskResult is the outcome of one task on one host.
type TaskResult struct {
	Name   string
	Action string // Fully qualified, where Ansible resolved it.
	Host   string
	Status string // "ok", "changed", "failed" (ignored or not), "skipped" or "unreachable".
	// Result is what a callback sees. Numbers are float64. A loop's items are under "results".
	Result map[string]any
	// Disk has the paths under Data that changed since the result before this one, each with
	// its mode, owner and content, or nil if it was removed.
	Disk map[string]any
	// Volatile is the task's variable "volatile"; see Diff.
	Volatile []string
}

// ReadReport reads the results of a command from PlayCommand.
func (s *Sandbox) ReadReport(results string, out Output) *Report {
	s.t.Helper()
	// Ansible only warns when a callback raises, and a lost result could hide a difference.
	if strings.Contains(out.Stderr, "Failure using method") || strings.Contains(out.Stderr, "Callback dispatch") {
		s.t.Fatalf("harness: a callback failed: %v", out)
	}
	report := &Report{Output: out, t: s.t}
	for line := range strings.Lines(s.Read(results)) {
		var task TaskResult
		must(s.t, json.Unmarshal([]byte(line), &task))
		report.Tasks = append(report.Tasks, task)
	}
	return report
}

// All returns the results of the tasks with this name, on every host.
func (r *Report) All(name string) []TaskResult {
	return filter(r.Tasks, func(task TaskResult) bool { return task.Name == name })
}

// Task returns the result with this name, and fails the test unless there is exactly one.
func (r *Report) Task(name string) TaskResult {
	r.t.Helper()
	found := r.All(name)
	if len(found) != 1 {
		r.t.Fatalf("task %q has %d results, not one: %v", name, len(found), r.Output)
	}
	return found[0]
}

// Failed returns the results that are "failed" or "unreachable".
func (r *Report) Failed() []TaskResult {
	return filter(r.Tasks, func(task TaskResult) bool { return task.Status == "failed" || task.Status == "unreachable" })
}
