package model

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/reaper"
)

const (
	ttl       = time.Second
	leaseTerm = 1000 * time.Hour // Longer than any walk.
)

// A shadow is the real deadline of one of the model's daemons.
type shadow struct {
	idle     *reaper.Idle
	starting *reaper.Hold
	lease    *reaper.Lease
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// A walk takes one random path through the model, and tells the real deadlines of each step.
type walk struct {
	world
	t       *testing.T
	now     state
	steps   []string
	shadows map[id]*shadow
	holds   [maxClients]*reaper.Hold
	seen    map[string]int
}

func TestRealDeadlineFollowsTheModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(400) {
		synctest.Test(t, func(t *testing.T) {
			w := world{clients: 3, faults: 1, inRun: seed%2 == 0}
			(&walk{world: w, t: t, now: w.first(), shadows: map[id]*shadow{}, seen: seen}).run(rand.New(rand.NewPCG(seed, 0)))
		})
	}
	for _, step := range []string{"is admitted", "is declined", "reaches its deadline", "sees the run end", "waits for the run", "exits"} {
		assert.Positive(t, seen[step], "no walk met: %s", step)
	}
}

func (w *walk) run(random *rand.Rand) {
	for range 1000 {
		var moves []move
		w.moves(w.now, func(m move) {
			// Otherwise nearly every walk would spend these in its first steps.
			if early := m.actor == "run" || m.to.faults > w.now.faults; !early || random.IntN(8) == 0 {
				moves = append(moves, m)
			}
		})
		if len(moves) == 0 && over(&w.now) {
			return
		}
		if len(moves) > 0 {
			w.take(moves[random.IntN(len(moves))])
		}
		w.compare()
	}
}

func (w *walk) take(m move) {
	w.steps = append(w.steps, m.actor+" "+m.what)
	w.seen[m.what]++
	before := w.now
	w.now = m.to
	if m.actor == "call" {
		w.takeCall(m, before.clients[m.index])
	}
	for i, d := range w.now.daemons {
		real, was := w.shadows[id(i)], before.daemons[i]
		if real == nil && d.step == announcing {
			real = &shadow{}
			real.idle, real.starting = reaper.NewIdle(ttl)
			w.shadows[id(i)] = real
		}
		switch {
		case real == nil:
		case d.step == absent:
			if m.what == "exits" {
				require.True(w.t, isClosed(real.idle.Drained()), "the real daemon would not exit after:\n%s", w)
			}
			real.idle.Close()
			delete(w.shadows, id(i))
		case m.what == "reaches its deadline" && m.index == i:
			time.Sleep(ttl)
			synctest.Wait()
		case was.step == serving && d.step == closed:
			real.idle.Close()
			real.starting.Release()
		case was.lease == noRun && d.lease == joined:
			real.lease = real.idle.NewLease()
		case was.lease != lapsed && d.lease == lapsed:
			real.lease.End(ttl)
		}
	}
}

func (w *walk) takeCall(m move, c client) {
	real := w.shadows[c.peer]
	switch hold := w.holds[m.index]; {
	case c.link == pending:
		w.holds[m.index] = real.idle.Admit()
		require.Equal(w.t, m.what == "is admitted", w.holds[m.index] != nil, "admission after:\n%s", w)
	case m.what == "runs":
		hold.Commit(ttl)
	case m.what == "ends" && real.lease != nil:
		real.lease.Renew(leaseTerm)
		hold.Release()
	case m.what != "gets an offer":
		hold.Release()
	}
}

// compare lets time pass whenever the model says that it must not matter.
func (w *walk) compare() {
	for me, real := range w.shadows {
		d := w.now.daemons[me]
		if d.step >= serving && !w.awaited(me) {
			real.starting.Release()
		}
		if d.step == serving && len(w.shadows) == 1 && (w.now.held(me) || d.lease == inForce) {
			if !w.now.held(me) {
				w.seen["waits for the run"]++
			}
			time.Sleep(10 * ttl)
			synctest.Wait()
		}
		require.Equal(w.t, d.step > serving, isClosed(real.idle.Closed()), "whether it is closed, after:\n%s", w)
		if w.now.held(me) {
			require.False(w.t, isClosed(real.idle.Drained()), "it would exit under a call, after:\n%s", w)
		}
	}
}

func (w *walk) awaited(me id) bool {
	return anyClient(func(c client) bool { return c.child == me })(&w.now)
}

func (w *walk) String() string { return strings.Join(w.steps, "\n") }
