// Package diff compares a warm run of a playbook with stock runs. It is the one comparison of
// "turbod compare" and of the tests. It does no I/O.
//
// Normal drops what is known to differ between any two runs. With one stock run, all else is a
// difference. With more, what differs among them is marked as varying.
package diff

import (
	"cmp"
	"regexp"
	"slices"
)

// The fields of a Change that are no part of a task's values.
const (
	ExitField   = "exit status"
	StatusField = ".status" // Absent in a run that did not reach the task
	OrderField  = ".after"  // the task before it on its host
)

// A Run is the outcome of a playbook.
type Run struct {
	Exit    int
	Results []Result // in the order that they ended
}

// A Result is the outcome of one task on one host.
type Result struct {
	Host, Task string
	// Path is the task's file and line. If set, it identifies the task in place of its name, which a template may vary.
	Path   string
	Status string
	Values map[string]any // each from Normal
	Hidden bool           // by no_log
}

// A Difference has the changes of one result, or of the exit status if Host is empty.
type Difference struct {
	Host, Task, Path string
	Hidden           bool
	Changes          []Change
}

// A key finds a result in another run. Hosts finish in any order, but each host's tasks keep theirs.
type key struct {
	host, task string
	repeat     int
}

type indexed struct {
	keys    []key
	results map[key]Result
	after   map[key]key
}

func index(run Run) indexed {
	in := indexed{results: map[key]Result{}, after: map[key]key{}}
	repeats := map[key]int{}
	for _, result := range run.Results {
		first := key{host: result.Host, task: cmp.Or(normalText(result.Path, ""), result.Task)}
		k := key{first.host, first.task, repeats[first]}
		repeats[first]++
		in.keys, in.results[k] = append(in.keys, k), result
	}
	return in
}

// Runs returns the differences in the order of the first stock run.
func Runs(stocks []Run, warm Run) (found []Difference) {
	runs := each(append(slices.Clone(stocks), warm), index)
	inAll := func(k key) bool {
		return all(runs, func(run indexed) bool { _, ok := run.results[k]; return ok })
	}
	var keys []key
	seen := map[key]bool{}
	for _, run := range runs {
		last := map[string]key{}
		for _, k := range run.keys {
			if inAll(k) { // so that a missing task is one difference
				run.after[k], last[k.host] = last[k.host], k
			}
			if !seen[k] {
				keys, seen[k] = append(keys, k), true
			}
		}
	}
	for _, k := range keys {
		if difference := compareResult(k, runs); len(difference.Changes) > 0 {
			found = append(found, difference)
		}
	}
	excuseOrder(found)
	if changes := choice(ExitField, each(stocks, func(run Run) any { return run.Exit }), warm.Exit); changes != nil {
		found = append(found, Difference{Changes: changes})
	}
	return found
}

// compareResult takes the warm run last.
func compareResult(k key, runs []indexed) (d Difference) {
	var statuses, values, before []any
	for _, run := range runs {
		result, ran := run.results[k]
		if !ran {
			statuses = append(statuses, Absent{})
			continue
		}
		d.Host, d.Task, d.Path, d.Hidden = result.Host, cmp.Or(d.Task, result.Task), result.Path, d.Hidden || result.Hidden
		statuses, values, before = append(statuses, result.Status), append(values, result.Values), append(before, run.after[k])
	}
	warm := len(runs) - 1
	d.Changes = choice(StatusField, statuses[:warm], statuses[warm])
	if last := len(values) - 1; last > 0 && statuses[warm] != (Absent{}) {
		d.Changes = append(d.Changes, Values("", values[:last], values[last])...)
		for _, change := range choice(OrderField, before[:last], before[last]) {
			change.Stock, change.Warm = change.Stock.(key).task, change.Warm.(key).task
			d.Changes = append(d.Changes, change)
		}
	}
	return d
}

// choice compares a value of which there are few. It must be one that a stock run had.
func choice(field string, stocks []any, warm any) []Change {
	if all(stocks, equalTo(warm)) {
		return nil
	}
	return []Change{{Field: field, Stock: stocks[0], Warm: warm, Varies: slices.Contains(stocks, warm)}}
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// excuseOrder lets one host's or item's list speak for the task's others. A short set often has the same order twice.
func excuseOrder(found []Difference) {
	place := func(d Difference, change Change) string {
		return cmp.Or(d.Path, d.Task) + listIndex.ReplaceAllString(change.Field, "[]")
	}
	unordered := map[string]bool{}
	for _, d := range found {
		for _, change := range d.Changes {
			if change.Varies && change.Reordered {
				unordered[place(d, change)] = true
			}
		}
	}
	for _, d := range found {
		for i, change := range d.Changes {
			d.Changes[i].Varies = change.Varies || change.Reordered && unordered[place(d, change)]
		}
	}
}
