package main

import (
	"maps"
	"path/filepath"

	"turbod/test/envs"
)

// noWorseThanRelease is the goal of every figure, divided by the last release's.
var noWorseThanRelease = atMost(1.1)

var (
	releaseInterpreter = newContender("release-interpreter",
		way{title: "The release as interpreter", adjust: asInterpreter, warmCalls: daemonCalls, release: true})
	releaseRun = newContender("release-run",
		way{title: "The release's turbod run", adjust: underRun(), warmCalls: daemonCalls, release: true})
	releaseLater = newContender("release-later", ofRelease(laterRun, "The release, later run"))
	releaseFirst = newContender("release-first", ofRelease(firstRun, "The release, first run ever"))

	// predecessors pairs each of today's ways with the release's.
	predecessors = map[contender]contender{interpreter: releaseInterpreter, turbodRun: releaseRun, laterRun: releaseLater, firstRun: releaseFirst}
)

func ofRelease(c contender, title string) way {
	w := ways[c]
	w.title, w.release = title, true
	return w
}

func releaseBin() (string, error) {
	dir, err := envs.Path("release")
	return filepath.Join(dir, "bin"), err
}

// withRelease has the last release run the workload too, in each way that today's code does.
func (w workload) withRelease() workload {
	w.sizes = maps.Clone(w.sizes)
	for today, release := range predecessors {
		if size := w.sizes[today]; size > 0 {
			w.sizes[release] = size
		}
	}
	return w
}

// releaseRows divides today's figures by the release's, round by round.
func releaseRows(r *results) [][]string {
	lines := [][]string{{"Workload", "Way", "Time", "First task", "Peak PSS", "Within 10%"}}
	for _, w := range rows() {
		for _, c := range contenders {
			release, ok := predecessors[c]
			if !ok {
				continue
			}
			line, verdict := []string{w.title, c.title()}, ""
			for _, m := range []metric{w.metric, firstMillis, peakMiB} {
				ours, theirs := r.get(cell{w.name, c}, m), r.get(cell{w.name, release}, m)
				if ours == nil || theirs == nil {
					line = append(line, "")
					continue
				}
				values, settled := paired(ratio, ours, theirs)
				measured, judged := noWorseThanRelease.judge(values, settled, m, "×")
				if line = append(line, measured); verdict == "" || verdict == "met" || judged == missed {
					verdict = judged
				}
			}
			if w.sizes[release] > 0 && (r.hasFailed(cell{w.name, c}) || r.hasFailed(cell{w.name, release})) {
				verdict = "**failed**"
			}
			if verdict != "" {
				lines = append(lines, append(line, verdict))
			}
		}
	}
	return lines
}
