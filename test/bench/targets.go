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

var targets []target

// expect adds targets. Their rows and contenders must have been registered.
func expect(more ...target) { targets = append(targets, more...) }

// speedUp is how many times faster ours is than theirs, on the row's main figure.
func speedUp(name string, ours, theirs contender, g goal) target {
	r := rowNamed(name)
	return target{
		what:    fmt.Sprintf("%s: %s, speed-up over %s", r.title, ours.title(), theirs.title()),
		figures: []figure{{cell{name, theirs}, r.metric}, {cell{name, ours}, r.metric}},
		value:   ratio, unit: "×", goal: g,
	}
}

// cost is ours divided by theirs, on any figure of a row.
func cost(name string, m metric, ours, theirs contender, g goal) target {
	return target{
		what:    fmt.Sprintf("%s: %s, %s relative to %s", rowNamed(name).title, ours.title(), m.noun(), theirs.title()),
		figures: []figure{{cell{name, ours}, m}, {cell{name, theirs}, m}},
		value:   ratio, unit: "×", goal: g,
	}
}

// bound holds one figure to a goal.
func bound(name string, m metric, c contender, unit string, g goal) target {
	return target{
		what:    fmt.Sprintf("%s: %s, %s", rowNamed(name).title, c.title(), m.noun()),
		figures: []figure{{cell{name, c}, m}},
		value:   itself, unit: unit, goal: g,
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
