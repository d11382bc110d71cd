package main

import (
	"fmt"
	"slices"
	"strings"
)

// A target bounds one figure, or the ratio or difference of two.
type target struct {
	what    string
	figures []figure
	value   func(samples []float64) float64 // of one round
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

func ratio(samples []float64) float64      { return samples[0] / samples[1] }
func difference(samples []float64) float64 { return samples[0] - samples[1] }
func itself(samples []float64) float64     { return samples[0] }

// minRounds is the fewest from which a comparison of times gets a verdict.
const minRounds = 7

// paired applies value to each round's samples. A figure that was taken once stands for every
// round. whole says that none was.
func paired(value func([]float64) float64, figures ...[]float64) (values []float64, whole bool) {
	rounds, whole := 0, true
	for _, samples := range figures {
		rounds = max(rounds, len(samples))
	}
	for round := range rounds {
		var side []float64
		for _, samples := range figures {
			side, whole = append(side, samples[min(round, len(samples)-1)]), whole && len(samples) == rounds
		}
		values = append(values, value(side))
	}
	return values, whole && rounds >= minRounds
}

// judge gives the median of values with their spread, and the verdict on it. A size or a count
// hardly varies, so one round settles it.
func (g goal) judge(values []float64, settled bool, m metric, unit string) (measured, verdict string) {
	measured = fmt.Sprintf("%.2f%s", median(values), unit)
	if len(values) > 1 {
		measured += fmt.Sprintf(" (%.2f–%.2f)", slices.Min(values), slices.Max(values))
	}
	switch isTime := strings.HasSuffix(string(m), "_s") || strings.HasSuffix(string(m), "_ms"); {
	case g == goal{}:
		return measured, ""
	case isTime && !settled:
		return measured, tooFewRounds
	case g.met(median(values)):
		return measured, "met"
	}
	return measured, missed
}

const missed, tooFewRounds = "**missed**", "too few rounds"

// runsOnce reports whether a contender sits out all rounds but one. None does that a verdict needs.
func (w workload) runsOnce(c contender) bool {
	return slices.Contains(w.once, c) && !slices.ContainsFunc(targets, func(t target) bool {
		return t.goal != goal{} && slices.ContainsFunc(t.figures, func(f figure) bool {
			return f.contender == c && rowNamed(f.workload).workload == w.name
		})
	})
}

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
	var figures [][]float64
	for _, f := range t.figures {
		if r.hasFailed(f.cell) {
			return []string{t.what, wanted, "", "**failed**"}
		}
		if samples := r.get(f.cell, f.metric); samples != nil {
			figures = append(figures, samples)
		}
	}
	if len(figures) < len(t.figures) {
		return nil
	}
	values, settled := paired(t.value, figures...)
	measured, verdict := t.goal.judge(values, settled, t.figures[0].metric, t.unit)
	return []string{t.what, wanted, measured, verdict}
}
