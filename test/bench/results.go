package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

// A cell is one contender on one workload, or on one row of it. With no contender, it is all of them.
type cell struct {
	workload  string
	contender contender
}

func (c cell) String() string { return c.workload + " " + string(c.contender) }

// A metric is a kind of figure.
type metric string

const (
	taskMillis   metric = "task_ms"
	wholeSeconds metric = "whole_s"
	firstMillis  metric = "first_ms"
	peakMiB      metric = "peak_mib"
)

// A table shows one metric, for each row and contender that has it.
type table struct {
	metric        metric
	heading, noun string
}

var tables = []table{
	{taskMillis, "Time per task (ms)", "time"},
	{wholeSeconds, "Whole playbook from a cold start (s)", "time"},
	{firstMillis, "First task from a cold start (ms)", "first task's time"},
	{peakMiB, "Peak PSS of all processes (MiB)", "peak PSS"},
}

// newMetric adds a table to the report. The noun names the metric in a target.
func newMetric(name, heading, noun string) metric {
	tables = append(tables, table{metric(name), heading, noun})
	return metric(name)
}

func (m metric) table() table {
	return tables[slices.IndexFunc(tables, func(t table) bool { return t.metric == m })]
}

func (m metric) noun() string { return m.table().noun }

type figure struct {
	cell
	metric
}

// results holds what has been measured, by workload.
type results struct{ records map[string]*record }

// A record is one measurement of one workload, whose contenders ran side by side.
type record struct {
	// Samples has a value for each round, by row, contender and metric.
	Samples map[string][]float64 `json:"samples"`
	// Failed holds contenders. The empty name stands for all.
	Failed map[contender]bool `json:"failed,omitempty"`
	// Partial says that flags left out a part, or changed the sizes.
	Partial  bool   `json:"partial,omitempty"`
	Machine  string `json:"machine"`
	Software string `json:"software"`
	Rounds   int    `json:"rounds"`
}

func newResults() *results { return &results{records: map[string]*record{}} }

// record returns the record that a row belongs to.
func (r *results) record(row string) *record {
	name := rowNamed(row).workload
	if r.records[name] == nil {
		r.records[name] = &record{Samples: map[string][]float64{}, Failed: map[contender]bool{}}
	}
	return r.records[name]
}

func (f figure) key() string { return f.workload + "/" + string(f.contender) + "/" + string(f.metric) }

func (r *results) add(c cell, m metric, value float64) {
	samples, key := r.record(c.workload).Samples, figure{c, m}.key()
	samples[key] = append(samples[key], value)
}

// settle records a failure, so that it does not cost the other cells their figures.
func (r *results) settle(ctx context.Context, c cell, err error) {
	if err != nil && ctx.Err() == nil {
		r.record(c.workload).Failed[c.contender] = true
		progress("%-18s FAILED: %v", c, err)
	}
}

func (r *results) hasFailed(c cell) bool {
	found := r.records[rowNamed(c.workload).workload]
	return found != nil && (found.Failed[c.contender] || found.Failed[""])
}

func (r *results) failures() (count int) {
	for _, found := range r.records {
		count += len(found.Failed)
	}
	return count
}

// get returns nothing for a cell that failed in any round.
func (r *results) get(c cell, m metric) []float64 {
	found := r.records[rowNamed(c.workload).workload]
	if found == nil || r.hasFailed(c) {
		return nil
	}
	return found.Samples[figure{c, m}.key()]
}

// merge reads a file that save wrote. A workload is replaced whole, so that a ratio never
// compares two runs.
func (r *results) merge(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var records map[string]*record
	if err := json.Unmarshal(text, &records); err != nil {
		return fmt.Errorf("%s is not a file of results: %w", path, err)
	}
	for name, found := range records {
		if found == nil || !slices.Contains(workloadNames(), name) {
			return fmt.Errorf("%s: %q is not a workload", path, name)
		}
		r.records[name] = found
	}
	return nil
}

func (r *results) save(path string) error {
	text, err := json.MarshalIndent(r.records, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// median needs at least one value.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// taskTimes turns the seconds at which results came into the milliseconds of the first task and,
// for each row, of its median task or loop item. From one result to the next, none of the
// controller's work is left out. The first task belongs to no row, and nor does one that is untimed.
func taskTimes(p play, ends []float64) (first float64, steady map[string]float64) {
	gaps := map[string][]float64{}
	for i := 1; i < len(ends); i++ {
		if t := p.tasks[i/p.hosts]; !t.untimed {
			gaps[t.row] = append(gaps[t.row], (ends[i]-ends[i-1])/float64(max(1, t.items)))
		}
	}
	steady = map[string]float64{}
	for row, seconds := range gaps {
		steady[row] = 1000 * median(seconds)
	}
	return 1000 * ends[0], steady
}
