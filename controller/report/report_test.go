package report

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/ops/advice"
	"turbod/protocol"
)

func reportOf(notes ...protocol.Note) Report {
	var c Counter
	for _, note := range notes {
		c.Add(note)
	}
	return c.Report()
}

func cold(code, reason string) protocol.Note {
	return protocol.Note{Kind: protocol.NoteCold, Code: code, Reason: reason}
}

func TestTheSummaryNamesTheCommonestReasonsAndEachHintOnce(t *testing.T) {
	full := protocol.CodeQueueFull
	r := reportOf(
		protocol.Note{Kind: protocol.NoteController}, protocol.Note{Kind: protocol.NoteWarm}, protocol.Note{Kind: protocol.NoteWarmup, Seconds: 0.5},
		cold(full, "a"), cold(full, "z"), cold(full, "z"), cold("unknown", "b"), cold(protocol.CodeModeOff, "c"), cold(full, "d"),
		protocol.Note{Kind: protocol.NoteEnded})
	assert.Equal(t, []string{
		"hint: " + advice.For(full),
		"1 call warm, 6 cold (2: z; 1: a; 1: b; 2: see turbod logs)",
	}, r.Summary())
}

func TestForksAreGroupedByReason(t *testing.T) {
	forked := func(reason string, count int) protocol.Note {
		return protocol.Note{Kind: protocol.NoteForked, Code: protocol.CodeForked, Reason: reason, Count: count}
	}
	r := reportOf(forked("a lookup", 2), forked("a prompt", 3), forked("a lookup", 4), forked("none", 0), forked("nonsense", -1),
		protocol.Note{Kind: protocol.NoteUnforked, Count: 40}, protocol.Note{Kind: protocol.NoteUnforked, Count: 1})
	assert.Equal(t, []int{9, 41, 2}, []int{r.TasksForked, r.TasksUnforked, len(r.Forks)})
	assert.Contains(t, r.Summary(), "41 tasks ran without a fork, 9 with one (6: a lookup; 3: a prompt)")
}

func TestTheSummaryAddsUpAndNamesTheSlowestTasks(t *testing.T) {
	task := func(name, path string, seconds float64) protocol.Note {
		return protocol.Note{Kind: protocol.NoteTask, Task: name, Path: path, Seconds: seconds, Count: 1}
	}
	times := protocol.Note{Kind: protocol.NoteTimes, Times: []float64{2.02, 5.02, 0, 0.52}}
	r := reportOf(protocol.Note{Kind: protocol.NoteController}, times, times, protocol.Note{Kind: protocol.NoteEnded},
		task("Install", "/p/roles/web/tasks/main.yml:7", 3), task("Gather\x1b", "/p/site.yml:1", 4), task("Install", "/p/roles/web/tasks/main.yml:7", 2),
		task("ping", "", 0.1), task("nonsense", "", math.NaN()))
	assert.Equal(t, []string{
		"15.1 s: 4.0 s in Ansible, 10.1 s waiting for hosts, 1.0 s waiting for warm-ups",
		"slowest: 5.0 s Install (web/tasks/main.yml:7)",
		"slowest: 4.0 s Gather\uFFFD (site.yml:1)",
		"0 calls warm, 0 cold",
	}, r.Summary())
	assert.Len(t, r.SlowestTasks, 3)
	assert.Equal(t, 2, r.SlowestTasks[0].Runs)
}

func TestAnEmptyReportHasNoNullsAndSaysWhy(t *testing.T) {
	text, err := json.Marshal(reportOf())
	require.NoError(t, err)
	assert.NotContains(t, string(text), "null")
	assert.Equal(t, "no Ansible command loaded turbod's hook", reportOf().Summary()[0])
}

func TestNotesCannotSpoilAReport(t *testing.T) {
	notes := []protocol.Note{cold("code", "\x1b[2J"), {Kind: protocol.NoteWarmup, Seconds: math.NaN()}, {Kind: protocol.NoteWarmup, Seconds: math.Inf(1)}}
	for i := range 5 * maxReasons {
		notes = append(notes, cold(fmt.Sprint("code", i), fmt.Sprint("reason", i)))
	}
	r := reportOf(notes...)
	assert.Equal(t, 5*maxReasons+1, r.CallsCold)
	assert.Len(t, r.Cold, 2*maxReasons+1)
	text, err := json.Marshal(r)
	require.NoError(t, err)
	assert.NotContains(t, string(text), `\u001b`)
}

func TestAHostKeepsItsBestRouteAndItsLastReason(t *testing.T) {
	r := reportOf(
		protocol.Note{Kind: protocol.NoteRoute, Host: "web", Route: protocol.RouteLink},
		protocol.Note{Kind: protocol.NoteBypassed, Host: "web", Route: protocol.RouteStock, Code: protocol.CodeLinkLost, Reason: "lost"},
		protocol.Note{Kind: protocol.NoteRoute, Host: "web", Route: protocol.RouteLocal},
		protocol.Note{Kind: protocol.NoteRoute, Host: "db", Route: "pigeon"})
	assert.Equal(t, map[string]Host{"web": {protocol.RouteLink, protocol.CodeLinkLost, "lost"}}, r.Hosts)
	assert.Equal(t, 1, r.CallsBypassed)
}

func TestAHelperIsAwaitedAndReportedIfItNeverEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Counter
		c.Add(protocol.Note{Kind: protocol.NoteController})
		c.AwaitControllers(time.Second)
		require.Len(t, c.Report().Degraded, 1)
		assert.Equal(t, protocol.CodeHelperLost, c.Report().Degraded[0].Code)

		began := time.Now()
		time.AfterFunc(time.Minute, func() { c.Add(protocol.Note{Kind: protocol.NoteEnded}) })
		c.AwaitControllers(time.Hour)
		assert.Equal(t, time.Minute, time.Since(began))
		assert.Empty(t, c.Report().Degraded)
	})
}
