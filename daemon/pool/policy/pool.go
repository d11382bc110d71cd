// Package policy decides which Python processes a daemon keeps, and which one
// serves each call. It does no I/O: a Host does that.
//
//	base ── core ── libraries ── template ── forked worker, or resident worker
//
// All but the workers are zygotes, and the two in the middle are optional. A
// zygote never changes once it is warm: to import more, it forks a successor. So
// a slow or unsafe import neither blocks nor spoils a process that others use.
//
// A zygote serves any call that agrees with it on all that its imports read.
//
// One lock guards every mutable field in this package. Waiting and I/O stay outside it.
package policy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"turbod/protocol"
)

// errAgain means that an attempt taught the pool something, so that the next will go another way.
var errAgain = errors.New("no Python process stayed fit for the call")

// A Pool is safe for concurrent use.
type Pool struct {
	host Host

	mu        sync.Mutex
	closed    bool
	zygotes   []*zygote // all but the retired, oldest first
	residents []*Worker // idle and running, least recently used first
	lessons   map[lessonKey]*lesson
	libraries map[any]*libraries // by interpreter
	memory    memory
	keepAll   bool // of the latest call
	expiry    *time.Timer
	clock     uint64  // counts uses
	calls     uint64  // those that forked workers have run
	latest    *lesson // of the last of them
}

// New returns an empty pool.
func New(host Host) *Pool {
	p := &Pool{host: host, lessons: map[lessonKey]*lesson{}, libraries: map[any]*libraries{}}
	p.expiry = time.AfterFunc(time.Hour, func() { p.do(p.expire) })
	p.expiry.Stop()
	return p
}

// do runs f, which must not block, under the lock. A closed pool runs nothing.
func (p *Pool) do(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		f()
	}
}

// Acquire returns a worker that is prepared for call, and has run nothing of
// it. The caller must Begin and End the call, or Abandon it.
func (p *Pool) Acquire(ctx context.Context, call *Call) (w *Worker, err error) {
	s := &search{Pool: p, call: call}
	losses := 0
	for attempts := 0; attempts < maxAttempts && losses < maxLosses; attempts++ {
		if w, err = s.worker(ctx); errors.Is(err, ErrGone) {
			losses++
		} else if !errors.Is(err, errAgain) {
			break
		}
	}
	if err != nil {
		p.do(func() { p.auditSoon(call) })
		return w, err
	}
	if w.Waited = s.waited; losses > 0 {
		p.logDegraded(originOf(call), protocol.CodeProcessLost, "a Python process died or stopped answering, and another took its place")
	}
	return w, err
}

// Reload makes new calls start from nothing. Running calls finish as they are.
func (p *Pool) Reload() { p.do(p.retireAll) }

// Close retires every process. No call may be waiting for a worker.
func (p *Pool) Close() {
	p.do(p.retireAll)
	p.do(func() { p.closed = true })
}

func (p *Pool) retireAll() {
	p.retireBelow(nil)
	clear(p.lessons)
	clear(p.libraries)
}

func (p *Pool) tick() uint64 {
	p.clock++
	return p.clock
}

// The following log, so they never run under the lock.

func (p *Pool) logRetired(module, format string, args ...any) {
	p.host.Log(protocol.Event{Kind: protocol.EventRetire, Module: module, Reason: fmt.Sprintf(format, args...)})
}

func (p *Pool) logDegraded(from origin, code, format string, args ...any) {
	p.host.Log(protocol.Event{
		Kind: protocol.EventDegraded, Module: from.module, Run: from.run, Code: code, Reason: fmt.Sprintf(format, args...),
	})
}

// An origin is what is kept of the call for which a process was made.
type origin struct {
	*Surroundings
	interpreter       any
	code, module, run string
}

func originOf(call *Call) origin {
	return origin{call.Surroundings, call.Interpreter, call.Code.ID, call.Module, call.Run}
}
