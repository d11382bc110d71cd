// Package pool keeps Python processes warm, and gives each call a worker.
//
//	base ── template ── forked worker, or resident worker
//
// Bases and templates are zygotes. A zygote never changes once it is warm: to
// import more, it forks a successor, which replaces it when it is ready. So a
// slow or unsafe import neither blocks nor spoils a process that others use.
package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"turbod/daemon/caller"
	"turbod/daemon/python"
	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/settings"
	"turbod/reaper"
)

// A Request is a call that needs a worker.
type Request struct {
	Python   string
	Env      []string
	Caller   *caller.Caller
	Settings settings.Settings
	Payload  *ansiballz.Payload
	Code     *store.Code
	Run      string // the run whose report gets the events of this call
}

// A Pool is safe for concurrent use.
type Pool struct {
	script   string // starts a base
	children *reaper.Children
	event    func(kind, module, reason string) // never called with mu held

	// mu guards these, and the mutable fields of every base, template and process.
	mu        sync.Mutex
	bases     map[baseKey]*base
	processes map[*process]struct{}
	closed    bool
}

// New returns a pool that keeps its files in home, a daemon's own directory.
// It makes this process the reaper of its descendants.
func New(home string, event func(kind, module, reason string)) (*Pool, error) {
	script, err := python.Install(filepath.Join(home, "python"))
	if err == nil {
		err = os.Mkdir(filepath.Join(home, "unreadable"), 0o100) // see Call._enter in the Python
	}
	if err != nil {
		return nil, err
	}
	return &Pool{
		script: script, children: reaper.Adopt(), event: event,
		bases: map[baseKey]*base{}, processes: map[*process]struct{}{},
	}, nil
}

// Acquire returns a worker that has everything it needs to run req, and has
// run nothing of it. The caller must Run or Abandon it.
func (p *Pool) Acquire(ctx context.Context, req *Request) (w *Worker, err error) {
	for range maxAttempts {
		if w, err = p.acquire(ctx, req); !errors.Is(err, errGone) {
			break
		}
	}
	return w, err
}

func (p *Pool) acquire(ctx context.Context, req *Request) (*Worker, error) {
	b, err := p.useBase(ctx, req)
	if err != nil {
		return nil, err
	}
	defer p.release(b)
	if w, err := p.reuseResident(ctx, b, req); w != nil || err != nil {
		return w, err
	}
	proc, err := p.fromTemplate(ctx, b, req)
	if err != nil {
		return nil, err
	}
	w := &Worker{proc: proc, req: req}
	if refusal, err := w.prepare(ctx); err != nil || refusal != nil {
		w.dispose("")
		if err == nil {
			err = fmt.Errorf("a new worker refused the call: %s", refusal.Retire)
		}
		return nil, err
	}
	return w, nil
}

// Reload makes new calls start from nothing. Running calls finish as they are.
func (p *Pool) Reload() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.bases {
		p.drop(b)
	}
}

// Close ends every process. No call may be running.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for proc := range p.processes {
		proc.retire()
	}
	p.mu.Unlock()
	for _, proc := range p.awaitAll(reaper.Grace) {
		proc.kill()
	}
	p.awaitAll(reaper.KillWait)
	p.children.Close()
}

// awaitAll returns the processes that are left after patience.
func (p *Pool) awaitAll(patience time.Duration) []*process {
	timeout := time.After(patience)
	for {
		left := p.list()
		if len(left) == 0 {
			return nil
		}
		select {
		case <-left[0].gone:
		case <-timeout:
			return p.list()
		}
	}
}

func (p *Pool) list() []*process {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := make([]*process, 0, len(p.processes))
	for proc := range p.processes {
		all = append(all, proc)
	}
	return all
}

// Processes describes the pool, oldest first.
func (p *Pool) Processes() []protocol.Process {
	all := p.list()
	slices.SortFunc(all, func(a, b *process) int { return a.born.Compare(b.born) })
	described := []protocol.Process{}
	for _, proc := range all {
		child := proc.tracked()
		if child == nil {
			continue
		}
		rss := RSS(child.PID)
		p.mu.Lock()
		if rss > 0 && !proc.retiring {
			described = append(described, protocol.Process{
				PID: child.PID, Role: proc.role, Python: proc.base.key.python, Module: proc.module,
				Age: time.Since(proc.born).Seconds(), Calls: proc.calls, RSS: rss,
				Logins: proc.logins, LoginsReused: proc.loginsReused,
			})
		}
		p.mu.Unlock()
	}
	return described
}

// A warmup is the start of a base or a template, shared by all who wait for it.
// pool.mu guards everything but done.
type warmup struct {
	done     chan struct{}
	err      error
	ended    time.Time
	users    int // calls that are being prepared from it; it is not evicted under them
	lastUsed time.Time
}

func (w *warmup) use() { w.users, w.lastUsed = w.users+1, time.Now() }

func (w *warmup) finish(err error) {
	w.err, w.ended = err, time.Now()
	close(w.done)
}

// spent reports whether it must be done again: its zygote has gone, or its
// failure is old enough or was bad luck.
func (w *warmup) spent(zygote *process) bool {
	switch {
	case w.ended.IsZero():
		return false
	case w.err == nil:
		return !zygote.usable()
	}
	return errors.Is(w.err, errGone) || time.Since(w.ended) > failureAge
}

func (w *warmup) wait(ctx context.Context) error {
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
