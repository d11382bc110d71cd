//go:build backends

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestL4ThousandsOfCallsAtTheDeadline(t *testing.T) { callsAtTheDeadline(t, 2000) }

func TestL9ThousandCallsInAContainer(t *testing.T) {
	noZombies(t, 1000, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
}

func TestS7FiveThousandCalls(t *testing.T) { staysFlat(t, 5000) }

func TestFiftyForksUnderTurbodRun(t *testing.T) { fiftyForks(t, harness.Run) }

func TestRowsInTheOtherCells(t *testing.T) {
	t.Parallel()
	for _, c := range otherCells {
		t.Run(c.String(), func(t *testing.T) { compareRows(t, c) })
		t.Run(c.String()+"/R3", func(t *testing.T) { slowPipes(t, c) })
		t.Run(c.String()+"/S4", func(t *testing.T) { ownCode(t, c) })
	}
}

// The task checks its own result. Only here does so much pass through the connection plugin.
func TestR3TwentyMegabytesUnderTurbodRun(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Install(collectionProbe)
	b.Play(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Run, Vars: map[string]any{"size": 20 << 20},
		Tasks: "- acme.demo.probe:\n" + testdata(t, "rows/R3.yml") + "  no_log: true\n",
	})
	assert.Equal(t, 2, b.daemon().Calls)
}
