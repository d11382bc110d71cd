package controller

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/protocol"
	"turbod/protocol/notes"
	"turbod/protocol/settings"
)

func TestAnEnclosingRunCountsAnInnerOnesCallsAndNoStrangers(t *testing.T) {
	dir := t.TempDir()
	outer, err := newReporter(settings.Run{Summary: new(false), Report: dir + "/outer"}, Handover{})
	require.NoError(t, err)
	run, err := outer.listen(false)
	require.NoError(t, err)
	inner, err := newReporter(settings.Run{Summary: new(false), Report: dir + "/inner"}, Handover{ReportTo: run})
	require.NoError(t, err)

	for _, kind := range []string{protocol.NoteController, protocol.NoteWarm, protocol.NoteEnded} {
		inner.add(protocol.Note{Kind: kind})
	}
	socket, _, _ := strings.Cut(run, "/")
	notes.Send(socket+"/wrong-token", protocol.Note{Kind: protocol.NoteWarm})
	notes.Send(run, protocol.Note{Kind: protocol.NoteWarm})
	// An inbox that closes waits only for other processes' connections.
	require.Eventually(t, func() bool { return outer.counts.Report().CallsWarm >= 2 }, time.Minute, time.Millisecond)
	require.NoError(t, inner.finish())
	require.NoError(t, outer.finish())

	for name, warm := range map[string]int{"inner": 1, "outer": 2} {
		text, err := os.ReadFile(dir + "/" + name)
		require.NoError(t, err)
		var got report.Report
		require.NoError(t, json.Unmarshal(text, &got))
		assert.Equal(t, warm, got.CallsWarm, name)
		assert.Empty(t, got.Degraded, name)
	}
}

func TestNothingListensIfNobodyWillReadTheCounts(t *testing.T) {
	r, err := newReporter(settings.Run{Summary: new(false)}, Handover{ReportTo: "turbod-run-ended/token"})
	require.NoError(t, err)
	run, err := r.listen(false)
	require.NoError(t, err)
	assert.Empty(t, run)
}

func TestAReportThatCannotBeWrittenFailsBeforeTheRun(t *testing.T) {
	for _, path := range []string{t.TempDir(), t.TempDir() + "/missing/report.json"} {
		_, err := newReporter(settings.Run{Report: path}, Handover{})
		assert.ErrorContains(t, err, "cannot write the report", path)
	}
}
