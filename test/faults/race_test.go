//go:build race && !backends

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func init() { harness.UseRaceBuild() }

func TestRaceInADetachedDaemonIsReported(t *testing.T) {
	t.Parallel()
	if !harness.IsRaceBuild() {
		t.Skip("TURBOD_BIN supplies the programs")
	}
	b := newBox(t)
	b.printed(script{env: []string{"TURBO_RUNTIME_DIR=" + b.Dir + "/planted-race"}})
	reports := b.TakeRaceReports()
	require.Len(t, reports, 1)
	assert.Contains(t, reports[0], "DATA RACE")
}
