package main

import (
	"context"
	"slices"
)

// A cell is one contender on one workload. With no contender, it is the whole workload.
type cell struct {
	workload  string
	contender contender
}

func (c cell) String() string { return c.workload + " " + string(c.contender) }

type metric int

const (
	taskMillis metric = iota
	firstMillis
	wholeSeconds
	peakMiB
	idleMiB
	idlePercent
)

type figure struct {
	cell
	metric
}

// results holds one sample of each figure for each round.
type results struct {
	samples   map[figure][]float64
	failed    map[cell]bool
	agedCalls int
}

func newResults() *results {
	return &results{samples: map[figure][]float64{}, failed: map[cell]bool{}}
}

func (r *results) add(c cell, m metric, value float64) {
	r.samples[figure{c, m}] = append(r.samples[figure{c, m}], value)
}

// settle records a failure, so that it does not cost the other cells their figures.
func (r *results) settle(ctx context.Context, c cell, err error) {
	if err != nil && ctx.Err() == nil {
		r.failed[c] = true
		progress("%-18s FAILED: %v", c, err)
	}
}

func (r *results) hasFailed(c cell) bool { return r.failed[c] || r.failed[cell{workload: c.workload}] }

// get returns nothing for a cell that failed in any round.
func (r *results) get(c cell, m metric) []float64 {
	if r.hasFailed(c) {
		return nil
	}
	return r.samples[figure{c, m}]
}

// median needs at least one value.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// taskTimes turns the seconds at which results came into the milliseconds of the first task and
// of the median later one. From one result to the next, none of the controller's work is left out.
func taskTimes(ends []float64) (first, steady float64) {
	var gaps []float64
	for i := 1; i < len(ends); i++ {
		gaps = append(gaps, ends[i]-ends[i-1])
	}
	return 1000 * ends[0], 1000 * median(gaps)
}
