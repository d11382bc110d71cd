package harness

import (
	"fmt"

	"turbod/controller/compare/diff"
)

// Diff compares two runs of a playbook, as "turbod compare" does: the exit status and, for each
// task and host, the status, the result and the effect on Data. It returns a line for each
// difference that diff.Normal leaves. Each run's sandbox directory has one name. A task lists the keys
// that differ between any two stock runs in its variable "volatile": "vars: {volatile: [inode]}".
func Diff(stock, warm *Report) (lines []string) {
	for _, d := range diff.Runs([]diff.Run{stock.normal()}, warm.normal()) {
		where := ""
		if d.Host != "" {
			where = fmt.Sprintf("%q on %s: ", d.Task, d.Host)
		}
		lines = append(lines, describe(where, d.Changes)...)
	}
	return lines
}

// DiffCalls is Diff for two direct calls: it compares their exit status and both streams.
func DiffCalls(stock, warm Output, volatile ...string) []string {
	return describe("", diff.Values("", []any{stock.normal(volatile)}, warm.normal(volatile)))
}

func (r *Report) normal() diff.Run {
	run := diff.Run{Exit: r.Exit}
	for _, task := range r.Tasks {
		values := diff.Normal(map[string]any{"result": task.Result, "disk": task.Disk}, r.sandbox, task.Volatile)
		run.Results = append(run.Results, diff.Result{Host: task.Host, Task: task.Name, Status: task.Status, Values: values.(map[string]any)})
	}
	return run
}

func (o Output) normal(volatile []string) any {
	before, result, after := splitResult(o.Stdout)
	return diff.Normal(map[string]any{
		"exit": o.Exit, "signal": o.Signal, "stderr": o.Stderr, "stdout": before + "<result>" + after, "result": result,
	}, o.sandbox, volatile)
}

func describe(where string, changes []diff.Change) (lines []string) {
	show := func(value any) string {
		if _, absent := value.(diff.Absent); absent {
			return "nothing"
		}
		return clip(fmt.Sprintf("%#v", value), 1200)
	}
	for _, change := range changes {
		lines = append(lines, fmt.Sprintf("%s%s: stock has %s, warm has %s", where, change.Field, show(change.Stock), show(change.Warm)))
	}
	return lines
}
