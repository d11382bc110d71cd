// Package pool keeps Python processes warm, and gives each call a worker.
//
// Package policy decides which processes there are. This one starts them, talks
// to them and ends them.
package pool

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"turbod/daemon/pool/policy"
	"turbod/daemon/python"
	"turbod/daemon/watch"
	"turbod/protocol"
	"turbod/protocol/room"
	"turbod/reaper"
)

// A Pool is safe for concurrent use.
type Pool struct {
	policy    *policy.Pool
	script    string // starts a base
	children  *reaper.Children
	notifier  *watch.Notifier
	objects   sharedObjects
	log       func(protocol.Event)
	originals originals
	polling   sync.Once // for the one event that says so

	mu        sync.Mutex
	processes map[*process]struct{}
	closed    bool
}

// Open returns a pool that keeps its files in home, a daemon's own directory.
// It makes this process the reaper of its descendants.
func Open(home string, log func(protocol.Event)) (*Pool, error) {
	script, err := python.Install(filepath.Join(home, "python"))
	if err == nil {
		err = os.Mkdir(filepath.Join(home, "unreadable"), 0o100) // see surroundings.enter in the Python
	}
	if err != nil {
		return nil, err
	}
	p := &Pool{
		script: script, children: reaper.Adopt(), notifier: watch.NewNotifier(), log: log,
		processes: map[*process]struct{}{},
	}
	p.policy = policy.New(host{p})
	return p, nil
}

// host is the pool as its policy sees it.
type host struct{ *Pool }

func (h host) Log(event protocol.Event) { h.log(event) }

func (host) MayGrow() error { return room.MayGrow() }

// Acquire returns a worker that has everything it needs to run req, and has
// run nothing of it. The caller must Start or Abandon it.
func (p *Pool) Acquire(ctx context.Context, req *Request) (*Worker, error) {
	if err := p.examine(req); err != nil {
		return nil, err
	}
	call := &policy.Call{
		Interpreter: req.interpreter, Surroundings: req.surroundings(), Request: req,
		Code: &req.Code.Contents, Module: req.Payload.Module(), Run: req.Run,
		Mode: req.Settings.Mode, SessionMaxAge: req.Settings.SessionMaxAge, MaxMemory: defaultMaxMemory, KeepAll: req.KeepAll,
	}
	if req.Settings.MaxMemory != nil {
		call.MaxMemory = *req.Settings.MaxMemory
	}
	lease, err := p.policy.Acquire(ctx, call)
	if err != nil {
		return nil, err
	}
	return &Worker{req: req, lease: lease, proc: lease.Process.(*process)}, nil
}

// Reload makes new calls start from nothing. Running calls finish as they are.
func (p *Pool) Reload() { p.policy.Reload() }

// Shed ends a share of the idle processes, least recently used first, and reports whether there were any.
func (p *Pool) Shed(share float64) bool { return p.policy.Shed(share) }

// Close ends every process. No call may be running.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.policy.Close()
	for _, proc := range p.list() {
		proc.Retire()
	}
	go p.notifier.Close() // closing an inotify descriptor takes milliseconds
	for _, proc := range p.awaitAll(reaper.Grace) {
		proc.kill()
	}
	p.awaitAll(reaper.KillWait)
	p.children.Close()
}

// awaitAll returns the processes that are left after timeout.
func (p *Pool) awaitAll(timeout time.Duration) []*process {
	expired := time.After(timeout)
	for {
		left := p.list()
		if len(left) == 0 {
			return nil
		}
		select {
		case <-left[0].gone:
		case <-expired:
			return p.list()
		}
	}
}

func (p *Pool) list() []*process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.processes))
}

// forget makes proc no concern of Close's.
func (p *Pool) forget(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.processes, proc)
}

// Processes describes the pool, oldest first.
func (p *Pool) Processes() []protocol.Process {
	all := p.list()
	slices.SortFunc(all, func(a, b *process) int { return a.born.Compare(b.born) })
	described := []protocol.Process{}
	for _, proc := range all {
		d := proc.describe(nil)
		d.Age, d.RSS = time.Since(proc.born).Seconds(), proc.RSS()
		if d.RSS > 0 && proc.Alive() && d.Role != "" {
			d.PID, d.PSS = proc.child.PID, proc.PSS()
			described = append(described, d)
		}
	}
	return described
}
