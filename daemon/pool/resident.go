package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"turbod/protocol"
	"turbod/protocol/settings"
)

// A resident is a worker that waits for its next call.
type resident struct {
	*process
	expiry *time.Timer
}

// reuseResident returns the most recently used idle worker that can take req,
// so that a serial play keeps one session. It returns nil if there is none.
func (p *Pool) reuseResident(ctx context.Context, b *base, req *Request) (*Worker, error) {
	for {
		proc := p.takeResident(b, req)
		if proc == nil {
			return nil, nil
		}
		w := &Worker{proc: proc, req: req}
		if w.tooOld() != "" {
			w.dispose(w.tooOld())
			continue
		}
		switch refusal, err := w.prepare(ctx); {
		case errors.Is(err, errGone):
			w.dispose("")
		case err != nil:
			w.dispose("")
			return nil, err
		case refusal == nil:
			return w, nil
		case refusal.Unfit:
			w.keep()
			return nil, nil
		default:
			w.dispose(refusal.Retire)
		}
	}
}

func (p *Pool) takeResident(b *base, req *Request) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := b.templates[req.Code.ID]
	knownForked := t != nil && !t.ended.IsZero() && !t.resident
	if mode := req.Settings.Mode; mode == settings.Fork || (mode == settings.Auto && knownForked) {
		return nil
	}
	for len(b.residents) > 0 {
		last := len(b.residents) - 1
		r := b.residents[last]
		b.residents = slices.Delete(b.residents, last, last+1)
		if r.expiry.Stop(); r.usable() {
			r.busy = true
			return r.process
		}
	}
	return nil
}

// keep returns a resident worker to its base.
func (w *Worker) keep() {
	p, b := w.proc.pool, w.proc.base
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.proc.busy = false; b.dropped {
		w.proc.retire()
		return
	}
	maxAge := w.req.Settings.SessionMaxAge
	r := &resident{process: w.proc}
	r.expiry = time.AfterFunc(maxAge-time.Since(r.born), func() { p.expire(r, maxAge) })
	if b.residents = append(b.residents, r); len(b.residents) > maxResidents {
		b.residents[0].expiry.Stop()
		b.residents[0].retire()
		b.residents = slices.Delete(b.residents, 0, 1)
	}
}

func (p *Pool) expire(r *resident, maxAge time.Duration) {
	p.mu.Lock()
	i := slices.Index(r.base.residents, r)
	if i >= 0 {
		r.base.residents = slices.Delete(r.base.residents, i, i+1)
		r.retire()
	}
	module := r.module
	p.mu.Unlock()
	if i >= 0 {
		p.event(protocol.EventRetire, module, "a resident worker: "+reachedAge(maxAge))
	}
}

func reachedAge(maxAge time.Duration) string {
	return fmt.Sprintf("it reached TURBO_SESSION_MAX_AGE (%s)", maxAge)
}

func (w *Worker) tooOld() string {
	if maxAge := w.req.Settings.SessionMaxAge; time.Since(w.proc.born) >= maxAge {
		return reachedAge(maxAge)
	}
	return ""
}

// worn says why a resident worker should retire after its calls'th call, or "".
func (w *Worker) worn(calls uint64) string {
	rss := RSS(w.PID())
	if calls == 1 {
		w.proc.firstRSS = rss
	}
	switch {
	case calls >= maxResidentCalls:
		return fmt.Sprintf("it served %d calls", calls)
	case rss > w.proc.firstRSS+maxResidentGrowth:
		return fmt.Sprintf("it grew by more than %d MiB", maxResidentGrowth>>20)
	}
	return w.tooOld()
}
