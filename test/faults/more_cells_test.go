//go:build backends

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestFiftyForksUnderTurbodRun(t *testing.T) { fiftyForks(t, harness.Run) }

func TestResultsAndStateOnTheOldCoreWithoutPipelining(t *testing.T) {
	t.Parallel()
	checkCell(t, cell{"old", false})
}

func TestKubernetesIdentitiesClustersAndRestarts(t *testing.T) {
	kubernetesIdentitiesClustersAndRestarts(t, "new", harness.Run)
}

// The task checks its own result. Only here does so much pass through the connection plugin.
func TestTwentyMegabytesUnderTurbodRun(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Install(collectionProbe)
	b.Play(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Run, Vars: map[string]any{"size": 20 << 20},
		Tasks: "- acme.demo.probe:\n" + testdata(t, "topics/large.yml") + "  no_log: true\n",
	})
	assert.Equal(t, 2, b.daemon().Calls)
}
