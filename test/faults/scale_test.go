//go:build scale

package faults

import (
	"testing"

	"turbod/test/harness"
)

func TestResultsAndStateInTheOtherCells(t *testing.T) {
	t.Parallel()
	checkCell(t, cell{"new", false})
	checkCell(t, cell{"old", true})
}

func TestKubernetesIdentitiesOnTheOldCore(t *testing.T) {
	kubernetesIdentitiesClustersAndRestarts(t, "old", harness.Interpreter)
}

// "make test" runs each of the rest with a smaller count.

func TestThousandsOfCallsAtTheDeadline(t *testing.T) { callsAtTheDeadline(t, 2000) }

func TestThousandCallsInAContainer(t *testing.T) {
	noZombies(t, 1000, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
}

func TestFiveThousandCalls(t *testing.T) { staysFlat(t, 5000) }
