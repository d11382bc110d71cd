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
		"1 warm-up took 0.5 s",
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
