package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"turbod/protocol"
)

// A search finds or makes the processes for one call. It belongs to that call's goroutine.
type search struct {
	*Pool
	call      *Call
	rejected  []*zygote     // those that turned out not to serve it
	because   string        // why a template of its code would not do, for the log
	waited    time.Duration // for warm-ups
	impatient bool          // it has waited long enough for a stranger's warm-up
}

// A spoiledError carries a process that cannot be a zygote, but has made the call's imports so far.
type spoiledError struct{ zygote *zygote }

func (spoiledError) Error() string { return errAgain.Error() }

func (s *search) worker(ctx context.Context) (*Worker, error) {
	if w, err := s.reuseResident(ctx); w != nil || err != nil {
		return w, err
	}
	w := &Worker{pool: s.Pool, born: time.Now(), state: running}
	t, err := s.obtain(ctx, Template)
	if spoiled, is := errors.AsType[spoiledError](err); is {
		// Starting again would make the call pay twice for all that came before the unsafe import.
		w.Process, w.from = spoiled.zygote.process, spoiled.zygote
		if s.role(w.from.report) == protocol.RoleResident {
			w.Retire()
			return nil, errAgain
		}
	} else if err != nil {
		return nil, err
	} else if err := s.fork(ctx, t, w); err != nil {
		return nil, err
	}

	w.call = s.call
	refusal, err := w.Prepare(ctx, s.call)
	if err == nil && refusal == (Refusal{}) {
		return w, nil
	}
	w.dispose("")
	if refusal.Outdated != "" {
		s.discard(w.from.base(), "the answer to "+refusal.Outdated)
		return nil, errAgain
	}
	if err == nil {
		err = fmt.Errorf("a new worker refused the call: %s", refusal.Retire)
	}
	return nil, err
}

// obtain returns a warm zygote that serves the call. The caller must release it.
func (s *search) obtain(ctx context.Context, kind Kind) (*zygote, error) {
	for {
		var z *zygote
		var own bool
		s.do(func() {
			if z = s.choose(kind); z != nil {
				s.use(z)
			} else if kind != Libraries { // withLibraries decides when one of those is worth making
				z, own = s.add(kind, s.subject(kind), s.call), true
			}
		})
		switch {
		case own:
			return s.build(ctx, z)
		case z == nil && kind == Libraries:
			return nil, nil
		case z == nil:
			return nil, errors.New("the pool is closed")
		}
		serves, err := s.serves(ctx, z)
		if serves {
			return z, nil
		}
		if s.do(func() { s.release(z) }); err != nil {
			return nil, err
		}
		s.rejected = append(s.rejected, z)
	}
}

// choose returns the zygote most likely to serve the call: a ready one, or else
// one that is worth waiting for. It runs under the lock.
func (s *search) choose(kind Kind) *zygote {
	s.sweep()
	subject := s.subject(kind)
	var best *zygote
	var unready []*zygote
	var known []Reads
	for _, z := range s.zygotes {
		switch {
		case z.kind != kind || z.subject != subject || z.interpreter != s.call.Interpreter || slices.Contains(s.rejected, z):
		case z.state != ready:
			unready = append(unready, z)
		case !s.agrees(z):
			known = append(known, z.report.Reads)
		case best == nil || len(z.guessed) >= len(best.guessed):
			best = z
		}
	}
	if best != nil || kind == Libraries {
		return best
	}
	for _, z := range slices.Backward(unready) {
		// What its siblings read, it will probably read too.
		unlike := slices.ContainsFunc(known, func(r Reads) bool { return r.disagreement(z.Surroundings, s.call.Surroundings) != "" })
		switch {
		case z.state == failed && s.wouldFailLike(z):
			return z
		case z.state == warming && !z.successor && !unlike && (!s.impatient || z.Like(s.call.Surroundings)):
			return z
		}
	}
	return nil
}

func (s *search) subject(kind Kind) string {
	switch {
	case kind == Template:
		return s.call.Code.ID
	case kind == Base || s.lesson(originOf(s.call)).noCore:
		return ""
	}
	return s.call.Code.Core
}

func (s *search) wouldFailLike(z *zygote) bool {
	return z.Like(s.call.Surroundings) && (z.kind == Base || z.code == s.call.Code.ID)
}

// agrees is the part of the test of a warm zygote that needs no I/O.
func (s *search) agrees(z *zygote) bool {
	why := z.report.Reads.disagreement(z.Surroundings, s.call.Surroundings)
	if why != "" && z.kind == Template {
		s.because = "; an import read " + why + ", which differs"
	}
	return why == "" && z.holdsFilesOf(s.call.Code)
}

func (s *search) countWait(began time.Time) { s.waited += time.Since(began) }

// serves waits for another call's zygote, and reports whether it is right for this one.
func (s *search) serves(ctx context.Context, z *zygote) (bool, error) {
	select {
	case <-z.warmed:
	default:
		defer s.countWait(time.Now())
		var giveUp <-chan time.Time
		if !z.Like(s.call.Surroundings) {
			giveUp = time.After(strangerTimeout)
		}
		select {
		case <-z.warmed:
		case <-giveUp:
			s.impatient = true
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	if z.err != nil {
		if isLasting(z.err) && s.wouldFailLike(z) {
			return false, z.err
		}
		return false, nil
	}
	return s.agrees(z) && s.current(z), nil
}

// current reports whether z's imports, and those above it, would find now what they found then.
func (s *search) current(z *zygote) bool {
	var outdated *zygote
	var path string
	for above := z; above != nil; above = above.parent {
		if changed := above.process.Changed(); changed != "" {
			outdated, path = above, changed
		}
	}
	if outdated != nil {
		s.discard(outdated, path)
		return false
	}
	for _, name := range differing(z.Surroundings, s.call.Surroundings) {
		for above := z; above != nil && !isNoise(name); above = above.parent {
			if above.process.MayRead(name) {
				s.because = "; a native library may have read the variable " + name + ", which differs"
				return false
			}
		}
	}
	return true
}

// discard retires a zygote and all below it, because something that it read has changed.
func (s *search) discard(z *zygote, what string) {
	var found bool
	s.do(func() {
		found = s.retireBelow(z)
		if z.kind == Base { // a library may have been replaced
			s.forget(z.interpreter)
		}
	})
	if found {
		s.logRetired("", "a %s and all below it: %s changed", z.kind, what)
	}
}

// isLasting reports whether another try would fail in the same way.
func isLasting(err error) bool { return !errors.Is(err, ErrGone) && !errors.Is(err, errAgain) }
