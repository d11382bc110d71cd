package policy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/protocol/settings"
)

const processSize = 10 << 20

// A module says how the templates of one code behave.
type module struct {
	takes  time.Duration
	report Report
	err    error
	unsafe string // spoils a warm-up that does not skip it
}

// A world is a pool whose host only pretends.
type world struct {
	*Pool
	t       *testing.T
	modules map[string]module

	mu        sync.Mutex
	processes []*pretence
	events    []protocol.Event
	noRoom    error
}

// inWorld runs test on a fake clock, and checks that Close leaves no process.
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, modules: map[string]module{}}
		w.Pool = New(w)
		test(t, w)
		w.settle()
		w.Close()
		assert.Empty(t, w.living(""), "left after Close")
	})
}

func (w *world) settle() {
	time.Sleep(5 * auditDelay)
	synctest.Wait()
}

func callOf(name string, env ...string) *Call {
	call := &Call{
		Interpreter: "python", Surroundings: &Surroundings{Env: map[string]string{}}, Module: name,
		Code: &store.Contents{ID: name, Imports: map[string]bool{"sdk": true}},
		Mode: settings.Auto, SessionMaxAge: time.Hour, KeepAll: true,
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		call.Env[name] = value
	}
	return call
}

func (w *world) begin(call *Call) *Worker {
	worker, err := w.Acquire(w.t.Context(), call)
	require.NoError(w.t, err)
	worker.Begin()
	return worker
}

// run makes a whole call, and returns its worker's process.
func (w *world) run(call *Call) *pretence {
	worker := w.begin(call)
	worker.End(Outcome{})
	return worker.Process.(*pretence)
}

func (w *world) find(keep func(*pretence) bool) []*pretence {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *pretence) bool { return !keep(p) })
}

// made returns every process that has had a role: a Kind's name, or a worker's protocol role.
func (w *world) made(role string) []*pretence {
	return w.find(func(p *pretence) bool { return p.role == role })
}

func (w *world) living(role string) []*pretence {
	return w.find(func(p *pretence) bool { return !p.dead && (role == "" || p.role == role) })
}

func (w *world) codes() (codes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		if event.Kind == protocol.EventDegraded {
			codes = append(codes, event.Code)
		}
	}
	return codes
}

func (w *world) Log(event protocol.Event) {
	w.locked(func() { w.events = append(w.events, event) })
}

func (w *world) MayGrow() error { return w.noRoom }

func (w *world) Start(call *Call) (Process, error) {
	return w.spawn(&pretence{role: Base.String(), call: call}), nil
}

func (w *world) spawn(p *pretence) *pretence {
	p.world = w
	w.locked(func() { w.processes = append(w.processes, p) })
	return p
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

type pretence struct {
	world  *world
	role   string
	parent *pretence
	call   *Call
	order  Order

	// Guarded by the world's mu.
	dead    bool
	changed string
	native  string // the variable that it may have read
	refusal Refusal
}

func (p *pretence) Derive(call *Call, order Order) (Process, error) {
	if !p.Alive() {
		return nil, ErrGone
	}
	return p.world.spawn(&pretence{role: order.Kind.String(), parent: p, call: call, order: order}), nil
}

func (p *pretence) Ready(ctx context.Context) (Report, error) {
	switch p.order.Kind {
	case Base:
		return Report{Reads: Reads{Prefixes: []string{"LC_"}}}, nil
	case Core:
		return Report{Used: slices.Collect(maps.Keys(p.call.Code.Files)), Missed: []string{"optional.py"}}, nil
	case Libraries:
		return Report{}, nil
	}
	m := p.world.modules[p.call.Module]
	select {
	case <-time.After(m.takes):
	case <-ctx.Done():
		m.err = context.Cause(ctx)
	}
	if m.err != nil {
		p.Retire()
		return Report{}, m.err
	}
	if m.unsafe != "" && !slices.Contains(p.order.Skip, m.unsafe) {
		return Report{Skip: m.unsafe, Why: "starts a thread"}, nil
	}
	return m.report, nil
}

func (p *pretence) Fork(_ context.Context, role string) (Process, error) {
	if !p.Alive() {
		return nil, ErrGone
	}
	return p.world.spawn(&pretence{role: role, parent: p}), nil
}

func (p *pretence) Prepare(context.Context, *Call) (refusal Refusal, err error) {
	p.world.locked(func() {
		if refusal = p.refusal; p.dead {
			err = ErrGone
		}
	})
	return refusal, err
}

func (p *pretence) Changed() (path string) {
	p.world.locked(func() { path = p.changed })
	return path
}

func (p *pretence) MayRead(variable string) (may bool) {
	p.world.locked(func() { may = p.native == variable })
	return may
}

func (p *pretence) Alive() (alive bool) {
	p.world.locked(func() { alive = !p.dead })
	return alive
}

func (p *pretence) RSS() uint64   { return 3 * processSize }
func (p *pretence) PSS() uint64   { return processSize }
func (p *pretence) Stopped() bool { return false }
func (p *pretence) Retire()       { p.world.locked(func() { p.dead = true }) }
