package model

import (
	"fmt"
	"slices"
	"strings"
)

func (w world) first() (s state) {
	for i := range w.clients {
		s.clients[i].step = connecting
	}
	s.runLives = w.inRun
	return s
}

// moves calls visit with all that can happen next in from.
func (w world) moves(from state, visit func(move)) {
	s := from
	stepped := func(actor string, index int, what string) {
		if what != "" {
			visit(move{actor, index, what, s})
			s = from
		}
	}
	for i := range w.clients {
		stepped("client", i, w.clientStep(&s, i))
		stepped("call", i, w.callStep(&s, i))
	}
	for i, d := range from.daemons {
		if d.step != absent {
			stepped("daemon", i, w.daemonStep(&s, id(i)))
			stepped("lease", i, leaseStep(&s, id(i)))
		}
	}
	if s.runLives { // Well or by a kill: either way, the kernel closes its socket.
		s.runLives = false
		stepped("run", 0, "ends")
	}
	if from.faults < w.faults {
		strike(&from, func(actor string, index int, what string, apply func(*state)) {
			apply(&s)
			s.faults++
			stepped(actor, index, what+" (fault)")
		})
	}
}

// A graph is every reachable state, nearest first.
type graph struct {
	world
	states []state
	parent []int32
	// sources lists, for each state, those that lead to it without a fault.
	sources [][]int32
	steps   int
}

func explore(w world) *graph {
	g := &graph{world: w, states: []state{w.first()}, parent: []int32{0}, sources: [][]int32{nil}}
	index := map[state]int32{w.first(): 0}
	for at := int32(0); int(at) < len(g.states); at++ {
		from := g.states[at]
		w.moves(from, func(m move) {
			next := m.to.sorted()
			to, seen := index[next]
			if !seen {
				to = int32(len(g.states))
				index[next] = to
				g.states, g.parent, g.sources = append(g.states, next), append(g.parent, at), append(g.sources, nil)
			}
			if g.steps++; next.faults == from.faults {
				g.sources[to] = append(g.sources[to], at)
			}
		})
	}
	return g
}

// find returns the shortest run that ends in a bad state, or "".
func (g *graph) find(bad func(*state) bool) string {
	for i := range g.states {
		if bad(&g.states[i]) {
			return g.trace(i)
		}
	}
	return ""
}

// trapped returns the shortest run after which, with no further fault, no order of steps
// reaches goal; or "". If there is none, a fair scheduler always gets there.
func (g *graph) trapped(goal func(*state) bool) string {
	reaches := make([]bool, len(g.states))
	var todo []int32
	for i := range g.states {
		if goal(&g.states[i]) {
			reaches[i], todo = true, append(todo, int32(i))
		}
	}
	for ; len(todo) > 0; todo = todo[1:] {
		for _, source := range g.sources[todo[0]] {
			if !reaches[source] {
				reaches[source], todo = true, append(todo, source)
			}
		}
	}
	if i := slices.Index(reaches, false); i >= 0 {
		return g.trace(i)
	}
	return ""
}

// trace replays the way to a state unsorted, so that each client keeps its number.
func (g *graph) trace(end int) string {
	var way []state
	for at := int32(end); at != 0; at = g.parent[at] {
		way = append(way, g.states[at])
	}
	text, now := []string{"no daemon runs"}, g.first()
	for _, want := range slices.Backward(way) {
		var taken move
		g.moves(now, func(m move) {
			if m.to.sorted() == want {
				taken = m
			}
		})
		text, now = append(text, fmt.Sprintf("%s %d %s", taken.actor, taken.index, taken.what)), taken.to
	}
	return strings.Join(text, "\n")
}
