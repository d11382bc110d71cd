package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"turbod/protocol"
	"turbod/protocol/settings"
)

type workerState int

const (
	running workerState = iota // a call has it
	idle                       // a resident worker, between calls
	leaving                    // it goes when its call, if it has one, ends
)

// A Worker is a process that runs calls: one if it is forked, many in turn if it is resident.
type Worker struct {
	Process
	pool     *Pool
	from     *zygote
	resident bool
	born     time.Time
	origin   origin // of a resident worker

	// These belong to the call that has it.
	Waited   time.Duration // for warm-ups
	call     *Call
	calls    uint64
	firstRSS uint64 // its size after its first call

	state    workerState
	lastUsed uint64
	expiry   *time.Timer
}

// HasAdapter reports whether an adapter recognises the code of the worker's template.
func (w *Worker) HasAdapter() bool { return w.from.report.Resident }

// Begin says that the call has been committed.
func (w *Worker) Begin() {
	w.calls++
	w.pool.do(func() {
		*w.pool.usesOf(w.from)++
		if w.resident {
			return
		}
		if w.pool.noteTurn(w.from); time.Since(w.from.lastEnd) < 2*spareDelay { // calls come too fast for the next worker to wait
			w.pool.addSpare(w.from)
		}
	})
}

// End gives the worker back after its call.
func (w *Worker) End(outcome Outcome) {
	p, call := w.pool, w.call
	if outcome.WrongGuess {
		var news bool
		if p.do(func() { news = p.stopGuessing(originOf(call)) }); news {
			p.logWrongGuess(originOf(call))
		}
	}
	if !w.resident {
		w.Retire()
		p.do(func() {
			p.noteImports(w.from, call, outcome.Imports)
			p.auditSoon(call)
			p.rest(w.from, call)
			time.AfterFunc(spareDelay, func() { p.do(func() { p.spareAfter(w.from) }) })
		})
	} else if outcome.Retire != "" {
		w.dispose(outcome.Retire)
	} else if why := w.retirementReason(); why != "" {
		w.dispose(why)
	} else {
		w.keep()
	}
}

// Abandon gives the worker back unused, which is how a module is warmed ahead of its task. intact
// says that it still answers.
func (w *Worker) Abandon(intact bool) {
	if w.resident && intact {
		w.keep()
	} else {
		w.dispose("")
	}
}

// role says what kind of worker the call gets from a template. It may log, so it must not run under the lock.
func (s *search) role(template Report) string {
	if s.call.Mode != settings.Resident && (s.call.Mode != settings.Auto || !template.Resident) {
		return protocol.RoleForked
	}
	if template.UnknownState != "" {
		s.logDegraded(originOf(s.call), protocol.CodeUnknownCoreState,
			"a forked worker runs it, since a resident one could not reset %s in this ansible-core", template.UnknownState)
		return protocol.RoleForked
	}
	return protocol.RoleResident
}

// reuseResident returns the most recently used idle worker that can take the
// call, so that a serial play keeps one session. It returns nil if there is none.
func (s *search) reuseResident(ctx context.Context) (*Worker, error) {
	for s.call.Mode != settings.Fork {
		var w *Worker
		if s.do(func() { w = s.takeResident() }); w == nil {
			break
		}
		w.call = s.call
		if !s.current(w.from) {
			w.dispose("")
			continue
		}
		if path := w.Changed(); path != "" {
			w.dispose(path + " changed")
			continue
		}
		if why := w.tooOld(); why != "" {
			w.dispose(why)
			continue
		}
		switch refusal, err := w.Prepare(ctx, s.call); {
		case errors.Is(err, ErrGone):
			w.dispose("")
		case err != nil:
			w.dispose("")
			return nil, err
		case refusal.Unfit:
			w.keep()
			return nil, nil
		case refusal.Outdated != "":
			w.dispose("the answer to " + refusal.Outdated + " changed")
		case refusal.Retire != "":
			w.dispose(refusal.Retire)
		default:
			return w, nil
		}
	}
	return nil, nil
}

// takeResident requires the whole environment to agree, since calls keep what
// they read of it. It runs under the lock.
func (s *search) takeResident() *Worker {
	if len(s.residents) == 0 || (s.call.Mode == settings.Auto && s.lesson(originOf(s.call)).forked) {
		return nil
	}
	for _, w := range slices.Backward(s.residents) {
		if w.state == idle && w.origin.interpreter == s.call.Interpreter &&
			sameEnvironment(w.origin.Surroundings, s.call.Surroundings) &&
			w.from.report.Reads.disagreement(w.from.Surroundings, s.call.Surroundings) == "" {
			w.state = running
			w.expiry.Stop()
			return w
		}
	}
	return nil
}

// keep has a resident worker wait for its next call.
func (w *Worker) keep() {
	p, call := w.pool, w.call
	w.call = nil
	module, maxAge := call.Module, call.SessionMaxAge
	var kept, full bool
	p.do(func() {
		if kept = w.state == running; !kept {
			return
		}
		p.touch(w.from)
		w.state, w.lastUsed = idle, w.from.lastUsed
		p.touch(w.from)
		p.residents = append(slices.DeleteFunc(p.residents, func(other *Worker) bool { return other == w }), w)
		w.expiry = time.AfterFunc(maxAge-time.Since(w.born), func() { w.expire(module, maxAge) })
		isIdle := func(w *Worker) bool { return w.state == idle }
		if full = len(p.residents) > maxResidents; full {
			p.retireResident(p.residents[slices.IndexFunc(p.residents, isIdle)])
		}
		p.auditSoon(call)
	})
	if !kept {
		w.Retire()
	} else if full {
		p.logDegraded(originOf(call), protocol.CodePoolFull, "the least recently used resident worker made room for another")
	}
}

func (w *Worker) expire(module string, maxAge time.Duration) {
	expired := false
	w.pool.do(func() {
		if expired = w.state == idle; expired {
			w.pool.retireResident(w)
		}
	})
	if expired {
		w.pool.logRetired(module, "a resident worker: %s", reachedAge(maxAge))
	}
}

// retireResident leaves a running worker's process to its call. It runs under the lock.
func (p *Pool) retireResident(w *Worker) {
	if w.state == idle {
		w.expiry.Stop()
		w.Retire()
	}
	w.state = leaving
	p.residents = slices.DeleteFunc(p.residents, func(other *Worker) bool { return other == w })
}

// dispose retires the call's worker, and logs why unless that is routine.
func (w *Worker) dispose(why string) {
	if w.Retire(); w.resident {
		w.pool.do(func() { w.pool.retireResident(w) })
	}
	if why != "" {
		w.pool.logRetired(w.call.Module, "a resident worker: %s", why)
	}
}

func reachedAge(maxAge time.Duration) string {
	return fmt.Sprintf("it reached TURBO_SESSION_MAX_AGE (%s)", maxAge)
}

func (w *Worker) tooOld() string {
	if time.Since(w.born) >= w.call.SessionMaxAge {
		return reachedAge(w.call.SessionMaxAge)
	}
	return ""
}

// retirementReason says why a resident worker should retire after its call, or "".
func (w *Worker) retirementReason() string {
	rss := w.RSS()
	if w.calls == 1 {
		w.firstRSS = rss
	}
	switch {
	case w.calls >= maxResidentCalls:
		return fmt.Sprintf("it served %d calls", w.calls)
	case rss > w.firstRSS+maxResidentGrowth:
		return fmt.Sprintf("it grew by more than %d MiB", maxResidentGrowth>>20)
	}
	return w.tooOld()
}
