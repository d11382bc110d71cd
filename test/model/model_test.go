package model

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func twoAcceptOnOneLock(s *state) bool {
	var taken [maxDirs]bool
	for _, d := range s.daemons {
		if d.accepts() {
			if taken[d.dir] {
				return true
			}
			taken[d.dir] = true
		}
	}
	return false
}

func robbed(s *state) bool { return s.robbed }

func deserted(s *state) bool { return s.deserted }

func anyClient(is func(client) bool) func(*state) bool {
	return func(s *state) bool { return slices.ContainsFunc(s.clients[:], is) }
}

var (
	doubled = anyClient(func(c client) bool { return c.runs > 1 })
	skipped = anyClient(func(c client) bool { return (c.step == ranWarm || c.step == ranCold) && c.runs == 0 })
	cold    = anyClient(func(c client) bool { return c.step == ranCold })
	unknown = anyClient(func(c client) bool { return c.step == outcomeUnknown })
	waiting = anyClient(func(c client) bool { return c.step != unused && !c.ended() })
)

// over holds when every call has ended and nothing is left but a killed daemon's socket file.
func over(s *state) bool {
	return !waiting(s) && s.daemons == [1 + maxDaemons]daemon{} && (s.sockets[s.dir] == nobody || s.killed)
}

func search(t *testing.T, w world) *graph {
	g := explore(w)
	t.Logf("%d clients, up to %d faults: %d states, %d steps", w.clients, w.faults, len(g.states), g.steps)
	return g
}

func never(t *testing.T, what, run string) {
	t.Helper()
	if run != "" {
		t.Errorf("%s:\n%s", what, run)
	}
}

func TestProtocolKeepsItsPromises(t *testing.T) {
	for _, w := range []world{{clients: 3, faults: 1}, {clients: 2, faults: 2}, {clients: 2, faults: 1, inRun: true}} {
		t.Run(fmt.Sprintf("%d clients, in a run: %t", w.clients, w.inRun), func(t *testing.T) {
			t.Parallel()
			g := search(t, w)
			never(t, "two daemons accept on one lock", g.find(twoAcceptOnOneLock))
			never(t, "a daemon unlinks its successor's socket", g.find(robbed))
			never(t, "a call runs twice", g.find(doubled))
			never(t, "a call succeeds without running", g.find(skipped))
			never(t, "a call goes cold without a fault", g.find(func(s *state) bool { return cold(s) && s.faults == 0 }))
			never(t, "a call fails although no daemon was killed", g.find(func(s *state) bool { return unknown(s) && !s.killed }))
			never(t, "a daemon reaches its deadline under a live run", g.find(deserted))
			never(t, "a client or a daemon never ends, or the socket stays", g.trapped(over))

			assert.NotEmpty(t, g.find(cold), "the faults must bite")
			assert.NotEmpty(t, g.find(unknown), "the faults must bite")
		})
	}
}

func TestWithoutLocksTwoDaemonsAccept(t *testing.T) {
	g := search(t, world{clients: 2, noLocks: true})
	assert.NotEmpty(t, g.find(twoAcceptOnOneLock))
	assert.NotEmpty(t, g.find(robbed))
}

// Turbo mode's leak took two mistakes, and the locks alone would have hidden the second.
func TestWithoutLocksTheOldLeakIsFound(t *testing.T) {
	leak := search(t, world{clients: 2, noLocks: true, oldExit: true}).
		find(func(s *state) bool { return !waiting(s) && slices.Contains(s.daemons[:], daemon{step: stuck}) })
	assert.NotEmpty(t, leak)
	t.Log(leak)

	assert.NotEmpty(t, explore(world{clients: 1, faults: 1, oldExit: true}).trapped(over), "a deleted socket leaks it too")
	never(t, "it leaks with the locks too", explore(world{clients: 2, oldExit: true}).trapped(over))
}

func TestSendingACommittedCallAgainIsFound(t *testing.T) {
	assert.NotEmpty(t, search(t, world{clients: 1, faults: 1, resend: true}).find(doubled))
}

func TestMistakesInTheRunsHoldAreFound(t *testing.T) {
	assert.NotEmpty(t, search(t, world{clients: 1, inRun: true, noLease: true}).find(deserted))
	assert.NotEmpty(t, search(t, world{clients: 1, inRun: true, lateLease: true}).trapped(over))
}
