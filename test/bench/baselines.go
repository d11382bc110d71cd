package main

import (
	"maps"
	"path/filepath"
	"slices"

	"turbod/test/envs"
)

// noWorseThanBaseline is the goal of every figure, divided by a baseline's.
var noWorseThanBaseline = atMost(1.1)

// A baseline is an earlier build of turbod, which runs beside today's.
type baseline struct {
	name, title string
	// of pairs each of today's ways with this build's.
	of map[contender]contender
}

var (
	release   = newBaseline("release", "the last release")
	before    = newBaseline("before", "the earlier commit")
	baselines = []baseline{release, before}
)

func newBaseline(name, title string) baseline {
	b := baseline{name, title, map[contender]contender{}}
	for _, today := range []contender{interpreter, turbodRun, laterRun, firstRun} {
		w := ways[today]
		w.title, w.baseline, w.today = w.title+", of "+title, name, today
		b.of[today] = newContender(name+"-"+string(today), w)
	}
	return b
}

// baselineBin builds a baseline's programs from git, if need be, and returns their directory.
func (o options) baselineBin(name string) (string, error) {
	if name == before.name {
		name = "commit-" + o.before
	}
	dir, err := envs.Path(name)
	return filepath.Join(dir, "bin"), err
}

// withBaselines has the earlier builds run the workload too, in each way that today's code does.
func (w workload) withBaselines() workload {
	w.sizes = maps.Clone(w.sizes)
	for _, b := range baselines {
		for today, earlier := range b.of {
			if size := w.sizes[today]; size > 0 {
				w.sizes[earlier] = size
			}
		}
	}
	return w
}

// onlyRegressions narrows the options to the comparison of whole playbooks with the baselines.
func (o *options) onlyRegressions() {
	o.memory = false
	o.contenders = slices.DeleteFunc(slices.Clone(o.contenders), func(name string) bool { return release.of[contender(name)] == "" })
	for _, today := range o.contenders {
		for _, b := range baselines {
			o.contenders = append(o.contenders, string(b.of[contender(today)]))
		}
	}
	if o.workloads == nil {
		for _, w := range workloads {
			if w.whole && !w.long {
				o.workloads = append(o.workloads, w.name)
			}
		}
	}
}

// ratios divides one of today's figures by the baseline's, in each round that both ran.
func (b baseline) ratios(r *results, today cell, m metric) []float64 {
	ours, theirs := r.get(today, m), r.get(cell{today.workload, b.of[today.contender]}, m)
	both := min(len(ours), len(theirs))
	values, _ := paired(ratio, ours[:both], theirs[:both])
	return values
}

// decided reports whether so many ratios agree that the rest of the rounds could not change the
// verdict on their median.
func decided(ratios []float64, rounds int) bool {
	met := 0
	for _, value := range ratios {
		if noWorseThanBaseline.met(value) {
			met++
		}
	}
	return max(met, len(ratios)-met) > rounds/2
}

// sitsOut reports whether, under -regressions, no open verdict needs another run of a site.
// Ask at the start of a round, so that both sides of a pair get the same answer.
func (s *site) sitsOut(found *results) bool {
	if !s.opts.regressions {
		return false
	}
	today := cell{s.workload, s.contender.today()}
	return !slices.ContainsFunc(baselines, func(b baseline) bool {
		earlier := b.of[today.contender]
		return (s.contender == today.contender || s.contender == earlier) && slices.Contains(s.opts.contenders, string(earlier)) &&
			!decided(b.ratios(found, today, rowNamed(s.workload).metric), s.opts.rounds)
	})
}

// rows judges today's figures against the baseline's.
func (b baseline) rows(r *results) [][]string {
	lines := [][]string{{"Workload", "Way", "Time", "First task", "Peak PSS", "Within 10%"}}
	for _, w := range rows() {
		for _, c := range contenders {
			earlier, ok := b.of[c]
			if !ok {
				continue
			}
			line, verdict := []string{w.title, c.title()}, ""
			for _, m := range []metric{w.metric, firstMillis, peakMiB} {
				values := b.ratios(r, cell{w.name, c}, m)
				if values == nil {
					line = append(line, "")
					continue
				}
				settled := len(values) >= minRounds || decided(values, minRounds)
				measured, judged := noWorseThanBaseline.judge(values, settled, m, "×")
				if line = append(line, measured); verdict == "" || verdict == "met" || judged == missed {
					verdict = judged
				}
			}
			if w.sizes[earlier] > 0 && (r.hasFailed(cell{w.name, c}) || r.hasFailed(cell{w.name, earlier})) {
				verdict = "**failed**"
			}
			if verdict != "" {
				lines = append(lines, append(line, verdict))
			}
		}
	}
	return lines
}
