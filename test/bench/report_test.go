package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMedianLeavesItsInputAlone(t *testing.T) {
	values := []float64{9, 1, 4, 2}
	assert.Equal(t, 3.0, median(values))
	assert.Equal(t, 4.0, median(values[:3]))
	assert.Equal(t, []float64{9, 1, 4, 2}, values)
}

func TestSteadyStateLeavesOutTheFirstTask(t *testing.T) {
	first, steady := taskTimes(repeat(ping, 4), []float64{2, 2.5, 2.625, 2.75})
	assert.Equal(t, 2000.0, first)
	assert.Equal(t, map[string]float64{"": 125}, steady)
}

func TestEachRowHasItsOwnTimePerItem(t *testing.T) {
	p := play{hosts: 1, tasks: []task{{}, {row: "a", items: 4}, {row: "b", untimed: true}, {row: "b"}}}
	_, steady := taskTimes(p, []float64{1, 2, 10, 10.5})
	assert.Equal(t, map[string]float64{"a": 250, "b": 500}, steady)
}

func TestMergeReplacesAWorkloadWhole(t *testing.T) {
	first, second := sampleResults(), newResults()
	first.add(cell{"ping", stock}, taskMillis, 300)
	second.add(cell{"k8s", mitogen}, taskMillis, 55)
	merged := newResults()
	for _, r := range []*results{first, second} {
		path := filepath.Join(t.TempDir(), "results.json")
		require.NoError(t, r.save(path))
		require.NoError(t, merged.merge(path))
	}
	assert.Equal(t, []float64{300}, merged.get(cell{"ping", stock}, taskMillis))
	assert.Equal(t, []float64{55}, merged.get(cell{"k8s", mitogen}, taskMillis))
	assert.Nil(t, merged.get(cell{"k8s", stock}, taskMillis), "a ratio must not compare two runs")
	assert.Regexp(t, "- Not measured: .*`ec2`", describeSetting(merged))
	merged.record("k8s").Partial = true
	assert.ErrorContains(t, writeDocs(merged), "has not been measured in full")
}

func TestOnlyAnUnusualSettingNamesItsWorkloads(t *testing.T) {
	r := newResults()
	for name, software := range map[string]string{"k8s": "core 2.14", "ec2": "core 2.22", "ping": "core 2.22"} {
		r.record(name).Software = software
	}
	assert.Contains(t, describeSetting(r), "- core 2.22.\n- For `k8s`: core 2.14.\n")
}

func TestAnyFigureOverATenthWorseThanTheReleaseIsMissed(t *testing.T) {
	r := newResults()
	for name, first := range map[string]float64{"k8s": 109, "ping": 112} {
		for range minRounds {
			r.add(cell{name, turbodRun}, taskMillis, 30)
			r.add(cell{name, release.of[turbodRun]}, taskMillis, 40)
			r.add(cell{name, turbodRun}, firstMillis, first)
			r.add(cell{name, release.of[turbodRun]}, firstMillis, 100)
		}
	}
	assert.Equal(t, [][]string{
		{"k8s_info", "turbod run", "0.75× (0.75–0.75)", "1.09× (1.09–1.09)", "", "met"},
		{"ping", "turbod run", "0.75× (0.75–0.75)", "1.12× (1.12–1.12)", "", "**missed**"},
	}, release.rows(r)[1:])
}

func TestARunIsSparedOnlyWhenItCouldNotChangeAVerdict(t *testing.T) {
	opts := options{regressions: true, rounds: minRounds, contenders: []string{string(laterRun)}}
	opts.onlyRegressions()
	r := newResults()
	stillRun := func() (running []contender) {
		for _, name := range opts.contenders {
			if s := (site{cell: cell{"role", contender(name)}, opts: opts}); !s.sitsOut(r) {
				running = append(running, s.contender)
			}
		}
		return running
	}
	round := func(seconds map[contender]float64) {
		for _, c := range stillRun() {
			r.add(cell{"role", c}, wholeSeconds, seconds[c])
		}
	}
	for _, slow := range []float64{12, 12, 12, 10} {
		require.Len(t, stillRun(), 3)
		round(map[contender]float64{laterRun: slow, release.of[laterRun]: 10, before.of[laterRun]: 12})
	}
	assert.Equal(t, []contender{laterRun, release.of[laterRun]}, stillRun())
	assert.Equal(t, "met", before.rows(r)[1][5])
	assert.Equal(t, tooFewRounds, release.rows(r)[1][5])
	round(map[contender]float64{laterRun: 12, release.of[laterRun]: 10})
	assert.Empty(t, stillRun())
	assert.Equal(t, missed, release.rows(r)[1][5])
}

func TestAVerdictComesFromEnoughPairedRounds(t *testing.T) {
	// The machine slows down in the fourth round, between the two. Their medians differ by half.
	ours, theirs := []float64{10, 10, 10, 15, 15, 15, 15}, []float64{10, 10, 10, 10, 15, 15, 15}
	judge := func(ours, theirs []float64) []string {
		values, settled := paired(ratio, ours, theirs)
		measured, verdict := atMost(1.1).judge(values, settled, wholeSeconds, "×")
		return []string{measured, verdict}
	}
	assert.Equal(t, []string{"1.00× (1.00–1.50)", "met"}, judge(ours, theirs))
	assert.Equal(t, tooFewRounds, judge(ours[1:], theirs[1:])[1])
	assert.Equal(t, tooFewRounds, judge(ours, theirs[:1])[1])
}

func TestGoalsAtTheirBounds(t *testing.T) {
	for g, want := range map[goal][3]bool{
		atLeast(2): {false, true, true},
		above(2):   {false, false, true},
		atMost(2):  {true, true, false},
		below(2):   {true, false, false},
	} {
		assert.Equal(t, want, [3]bool{g.met(1), g.met(2), g.met(3)}, "%v", g)
	}
}

func sampleResults() *results {
	r := newResults()
	for _, value := range []float64{1000, 1300, 900, 1000, 1000, 1000, 1000} {
		r.add(cell{"k8s", stock}, taskMillis, value)
		r.add(cell{"k8s", turbodRun}, taskMillis, 40)
		r.add(cell{"k8s", floor}, taskMillis, 8)
	}
	r.add(cell{"k8s", mitogen}, taskMillis, 60)
	r.record("k8s").Failed[mitogen] = true
	return r
}

func TestReportShowsMetMissedAndFailed(t *testing.T) {
	assert.Equal(t, `### Time per task (ms)

| Workload | Stock           | Mitogen | turbod run       | Floor            |
| -------- | --------------- | ------- | ---------------- | ---------------- |
| k8s_info | 1000 (900–1300) | failed  | 40.0 (40.0–40.0) | 8.00 (8.00–8.00) |

### Targets

| Figure                                       | Target  | Measured             | Verdict    |
| -------------------------------------------- | ------- | -------------------- | ---------- |
| k8s_info: turbod run, speed-up over Stock    | ≥ 20×   | 25.00× (22.50–32.50) | met        |
| k8s_info: turbod run, speed-up over Mitogen  | ≥ 1.25× |                      | **failed** |
| k8s_info: turbod run, time relative to Floor | ≤ 1.3×  | 5.00× (5.00–5.00)    | **missed** |
`, report(sampleResults()))
}

func TestEveryTargetIsMeasured(t *testing.T) {
	for _, target := range targets {
		for _, f := range target.figures {
			if sizes := rowNamed(f.workload).sizes; sizes != nil {
				assert.Positive(t, sizes[f.contender], target.what)
			}
		}
	}
}

func TestBarsAreToScale(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width int `xml:"width,attr"`
		} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal([]byte(chart(sampleResults())), &svg))
	require.Len(t, svg.Rects, 4, "the background, and no bar for the contender that failed")
	assert.Equal(t, barLength, svg.Rects[1].Width)
	assert.InDelta(t, barLength/25.0, svg.Rects[2].Width, 0.5)
}

func TestSpliceKeepsTheTextAroundIt(t *testing.T) {
	page, err := splice("before\n"+beginMark+"old\n"+endMark+"after\n", "new\n")
	require.NoError(t, err)
	assert.Equal(t, "before\n"+beginMark+"\nnew\n\n"+endMark+"after\n", page)

	_, err = splice(endMark+beginMark, "new\n")
	assert.ErrorContains(t, err, "want the line")
}

func TestUsersPagesGetFiguresAndNoTargets(t *testing.T) {
	r := sampleResults()
	for c, seconds := range map[contender]float64{stock: 21, mitogen: 8, laterRun: 4, release.of[laterRun]: 5} {
		r.add(cell{"role", c}, wholeSeconds, seconds)
	}
	r.add(cell{"reconcile", stock}, wholeSeconds, 77.7)
	files, err := documents(r, os.DirFS("../.."))
	require.NoError(t, err)

	assert.Regexp(t, `local +\| 21.0 s +\| 8.00 s +\| 4.00 s +\| 5.2× +\|\n\n<!--`, files["README.md"])
	assert.NotContains(t, files["README.md"], "77.7", "a row needs all three contenders")
	for _, path := range []string{"docs/benchmarks.md", "test/bench/results.md"} {
		assert.Regexp(t, `The role, local +\| 21.0 +\| 8.00 +\| 4.00`, files[path])
		assert.Contains(t, files[path], "1000 (900–1300)")
	}
	for _, ours := range []string{"### Targets", "Relative to the last release", missed} {
		assert.Contains(t, files["test/bench/results.md"], ours)
		assert.NotContains(t, files["docs/benchmarks.md"], ours)
	}
}
