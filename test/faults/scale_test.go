//go:build backends

package faults

import (
	"testing"

	"turbod/test/harness"
)

func TestL4ThousandsOfCallsAtTheDeadline(t *testing.T) { callsAtTheDeadline(t, 2000) }

func TestL9ThousandCallsInAContainer(t *testing.T) {
	noZombies(t, 1000, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
}

func TestS7FiveThousandCalls(t *testing.T) { staysFlat(t, 5000) }

func TestFiftyForksUnderTurbodRun(t *testing.T) { fiftyForks(t, harness.Run) }

func TestP6AsyncAndOldStyleModulesOnNew(t *testing.T) { oddModules(t, "new") }

func TestAnsibleOptionsThatChangeThePayloadOnNew(t *testing.T) { payloadOptions(t, "new") }

func TestRowsInTheOtherCells(t *testing.T) {
	t.Parallel()
	for _, c := range otherCells {
		t.Run(c.String(), func(t *testing.T) { compareRows(t, c) })
		t.Run(c.String()+"/R3", func(t *testing.T) { slowPipes(t, c) })
		t.Run(c.String()+"/S4", func(t *testing.T) { ownCode(t, c) })
	}
}

func TestR3TwentyMegabytesInAPlaybook(t *testing.T) {
	t.Parallel()
	compare(t, harness.Playbook{
		Env: harness.Env(t, "old"), Pipelining: true, Tasks: testdata(t, "rows/R3.yml"), Vars: map[string]any{"size": 20 << 20},
	}, 1, func(b box, _ *harness.Playbook) { b.Install(collectionProbe) })
}
