package main

import "fmt"

// A target bounds one figure, or the ratio or difference of two.
type target struct {
	what    string
	figures []figure
	value   func(medians []float64) float64
	unit    string
	goal    goal
}

// A goal is a comparison with a bound. The zero value only reports.
type goal struct {
	relation string
	bound    float64
}

func atLeast(bound float64) goal { return goal{"≥", bound} }
func above(bound float64) goal   { return goal{">", bound} }
func atMost(bound float64) goal  { return goal{"≤", bound} }
func below(bound float64) goal   { return goal{"<", bound} }

func (g goal) met(value float64) bool {
	switch g.relation {
	case "≥":
		return value >= g.bound
	case ">":
		return value > g.bound
	case "≤":
		return value <= g.bound
	}
	return value < g.bound
}

func ratio(medians []float64) float64      { return medians[0] / medians[1] }
func difference(medians []float64) float64 { return medians[0] - medians[1] }
func itself(medians []float64) float64     { return medians[0] }

// speedUp is how many times faster ours is than theirs, on the workload's main figure.
func speedUp(name string, ours, theirs contender, g goal) target {
	w := workloadNamed(name)
	return target{
		what:    fmt.Sprintf("%s: %s, speed-up over %s", w.title, titles[ours], titles[theirs]),
		figures: []figure{{cell{name, theirs}, w.metric()}, {cell{name, ours}, w.metric()}},
		value:   ratio, unit: "×", goal: g,
	}
}

// cost is how many times as long as theirs ours takes.
func cost(name string, m metric, ours, theirs contender, g goal) target {
	what := map[metric]string{taskMillis: "time", firstMillis: "first task's time"}[m]
	return target{
		what:    fmt.Sprintf("%s: %s, %s relative to %s", workloadNamed(name).title, titles[ours], what, titles[theirs]),
		figures: []figure{{cell{name, ours}, m}, {cell{name, theirs}, m}},
		value:   ratio, unit: "×", goal: g,
	}
}

func targets(agedCalls int) []target {
	young := figure{youngDaemon, taskMillis}
	return []target{
		speedUp("k8s", turbodRun, stock, atLeast(20)),
		speedUp("k8s", turbodRun, mitogen, atLeast(1.25)),
		cost("k8s", taskMillis, turbodRun, floor, atMost(1.3)),
		cost("k8s", firstMillis, turbodRun, stock, atMost(1.2)),
		speedUp("k8s", interpreter, stock, atLeast(10)),
		cost("k8s", firstMillis, interpreter, stock, atMost(1.2)),
		speedUp("ec2", turbodRun, stock, atLeast(10)),
		speedUp("ec2", turbodRun, mitogen, atLeast(3)),
		speedUp("ec2", interpreter, stock, atLeast(6)),
		speedUp("ping", turbodRun, stock, atLeast(10)),
		speedUp("ping", turbodRun, mitogen, atLeast(1)),
		speedUp("vmware", turbodRun, oldTurbo, atLeast(4)),
		speedUp("ssh", interpreter, stock, atLeast(3)),
		speedUp("ssh", interpreter, mitogen, goal{}),
		speedUp("sleep", turbodRun, stock, atLeast(2)),
		speedUp("sleep", turbodRun, mitogen, atLeast(7)),
		speedUp("mixed", turbodRun, stock, atLeast(8)),
		speedUp("mixed", turbodRun, mitogen, above(1)),
		{"Time that the client adds to a warm call", []figure{{youngViaClient, taskMillis}, young}, difference, " ms", below(3)},
		{
			fmt.Sprintf("Time per call after %d calls, relative to that after %d", agedCalls, agedCalls/10),
			[]figure{{agedDaemon, taskMillis}, young}, ratio, "×", atMost(1.1),
		},
		{"Idle daemon without its Python: resident memory", []figure{{agedDaemon, idleMiB}}, itself, " MiB", below(20)},
		{"Idle daemon without its Python: share of one core", []figure{{agedDaemon, idlePercent}}, itself, "%", below(0.1)},
	}
}

// row returns the target's line in the table, or nil if a figure was not asked for.
func (t target) row(r *results) []string {
	wanted := "none"
	if t.goal != (goal{}) {
		wanted = fmt.Sprintf("%s %g%s", t.goal.relation, t.goal.bound, t.unit)
	}
	var medians []float64
	for _, f := range t.figures {
		if r.hasFailed(f.cell) {
			return []string{t.what, wanted, "", "**failed**"}
		}
		if samples := r.get(f.cell, f.metric); samples != nil {
			medians = append(medians, median(samples))
		}
	}
	if len(medians) < len(t.figures) {
		return nil
	}
	value, verdict := t.value(medians), "**missed**"
	if t.goal == (goal{}) {
		verdict = ""
	} else if t.goal.met(value) {
		verdict = "met"
	}
	return []string{t.what, wanted, fmt.Sprintf("%.2f%s", value, t.unit), verdict}
}

func workloadNamed(name string) workload {
	for _, w := range workloads {
		if w.name == name {
			return w
		}
	}
	panic("no workload " + name)
}

// metric is the workload's main figure.
func (w workload) metric() metric {
	if w.whole {
		return wholeSeconds
	}
	return taskMillis
}
