package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"turbod/daemon/store"
	"turbod/protocol"
)

// gathersFacts is a module that others are sure to follow.
const gathersFacts = "ansible.builtin.setup"

// build warms z up for the call, which then uses it whatever it turns out to
// have read: it is what the call would have made for itself.
func (s *search) build(ctx context.Context, z *zygote) (*zygote, error) {
	parent, order, err := s.plan(ctx, z.kind)
	if err != nil {
		s.do(func() { s.finish(z, Report{}, errAgain) }) // whoever else waits finds out for itself
	} else {
		s.begin(z, parent, order)
		err = s.await(ctx, z)
	}
	s.do(func() {
		if parent != nil {
			s.release(parent)
		}
		if err != nil {
			s.release(z)
		}
	})
	if err != nil {
		return nil, err
	}
	return z, nil
}

// plan returns the zygote from which to fork one of this kind, for the caller to release.
func (s *search) plan(ctx context.Context, kind Kind) (parent *zygote, order Order, err error) {
	if err := s.host.MayGrow(); err != nil {
		return nil, order, err
	}
	var learned lesson
	var several bool
	s.do(func() {
		learned = *s.lesson(originOf(s.call))
		several = s.librariesOf(s.call.Interpreter).meet(s.call.Code.ID) || s.call.Module == gathersFacts
	})
	order = Order{Kind: kind, Skip: learned.skip}
	if kind == Base {
		return nil, order, nil
	}
	guesses := kind == Template && !learned.noGuesses
	if guesses {
		parent, err = s.obtain(ctx, Libraries)
	}
	switch {
	case parent != nil || err != nil:
	case kind == Template && several && s.call.Code.Core != "" && !learned.noCore:
		parent, err = s.obtain(ctx, Core)
	default:
		parent, err = s.obtain(ctx, Base)
	}
	if err == nil && guesses {
		parent = s.withLibraries(ctx, parent)
	}
	return parent, order, err
}

// begin starts z's process, and leaves the rest of its warm-up to a goroutine that outlives the call.
func (s *search) begin(z, parent *zygote, order Order) {
	var process Process
	var err error
	if parent == nil {
		process, err = s.host.Start(s.call)
	} else {
		process, err = parent.process.Derive(s.call, order)
	}
	s.do(func() {
		z.parent, z.process = parent, process
		if parent != nil {
			z.guessed = maps.Clone(parent.guessed)
			if parent.kind != Template {
				*s.usesOf(parent)++
			}
		}
		for _, name := range order.Guesses {
			if z.guessed == nil {
				z.guessed = map[string]bool{}
			}
			z.guessed[name] = true
		}
	})
	if err != nil {
		s.conclude(z, Report{}, err, s.call, "")
		return
	}
	call, because := *s.call, s.because
	call.Request = nil
	go func() {
		report, err := s.supervise(z, process)
		s.conclude(z, report, err, &call, because)
	}()
}

// supervise waits for a warm-up for as long as any call does.
func (p *Pool) supervise(z *zygote, process Process) (Report, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	go func() {
		for ticks := time.Tick(warmUpTimeout); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			wanted := false
			if p.do(func() { wanted = z.users > 0 }); !wanted || process.Stopped() {
				cancel(fmt.Errorf("not ready after %s", time.Since(z.began).Round(time.Second)))
			}
		}
	}()
	return process.Ready(ctx)
}

// conclude logs how a warm-up ended, learns from it, and wakes whoever waits for it.
func (p *Pool) conclude(z *zygote, report Report, err error, call *Call, because string) {
	switch {
	case err != nil && z.kind == Base:
		err = protocol.Coded(protocol.CodePythonStart, err)
	case err != nil:
		err = protocol.Coded(protocol.CodeWarmUp, fmt.Errorf("warm up a %s: %w", z.kind, err))
		if (z.kind == Libraries || z.successor) && isLasting(err) {
			p.logDegraded(z.origin, protocol.CodeSharingFailed, "imports stay unshared: %v", err)
		}
	case report.Skip != "":
		reason := "each call imports " + report.Skip + " itself, because that import " + report.Why
		if z.kind == Libraries {
			reason = "each template imports " + report.Skip + " itself, because that import " + report.Why
		}
		p.host.Log(protocol.Event{Kind: protocol.EventSkip, Module: z.module, Reason: reason})
		p.logDegraded(z.origin, protocol.CodeImportSkipped, "%s", reason)
		err = errAgain
	case report.WrongGuess:
		p.logWrongGuess(z.origin)
		err = errAgain
	case z.kind == Template && !z.successor:
		took := time.Since(z.began)
		p.host.Log(protocol.Event{
			Kind: protocol.EventWarmup, Module: z.module, Run: z.run, Seconds: took.Seconds(),
			Reason: fmt.Sprintf("ready in %s%s", took.Round(time.Millisecond), because),
		})
	}
	var evicted bool
	p.do(func() {
		if err == nil && z.kind != Template {
			z.files = filesOf(report, call.Code)
		}
		p.learnFrom(z, report, err)
		p.finish(z, report, err)
		evicted = p.trim(z)
		p.auditSoon(call)
	})
	if evicted {
		p.logDegraded(z.origin, protocol.CodePoolFull, "the least recently used %s made room for another", z.kind)
	}
}

func filesOf(report Report, code *store.Contents) map[string]store.Digest {
	files := map[string]store.Digest{}
	for _, name := range report.Used {
		files[name] = code.Files[name]
	}
	for _, name := range report.Missed {
		files[name] = store.Digest{}
	}
	return files
}

// finish ends z's warm-up. It runs under the lock.
func (p *Pool) finish(z *zygote, report Report, err error) {
	if z.parent != nil {
		report.Reads.Prefixes = z.parent.report.Reads.Prefixes
	}
	report.Used, report.Missed, report.Imports = nil, nil, nil
	z.report, z.err, z.ended = report, err, time.Now()
	close(z.warmed)
	switch {
	case z.state == retired || (err != nil && (!isLasting(err) || z.successor)):
		p.retire(z)
	case err != nil:
		z.state = failed
	default:
		z.state = ready
		if z.successor {
			p.succeed(z)
		}
	}
}

// succeed retires z's parent if z is of its kind, and serves all the calls that it did.
func (p *Pool) succeed(z *zygote) {
	z.lastEnd = z.parent.lastEnd
	spared := z.parent.spare != nil
	if z.parent.kind == z.kind && !z.report.Reads.exceeds(z.parent.report.Reads) {
		p.retire(z.parent)
	}
	if spared {
		p.addSpare(z)
	}
}

// await waits for the call's own warm-up.
func (s *search) await(ctx context.Context, z *zygote) error {
	defer s.countWait(time.Now())
	select {
	case <-z.warmed:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if z.report.Skip != "" && z.kind != Libraries {
		s.do(func() { z.handedOut = true })
		return spoiledError{z}
	}
	return z.err
}

// withLibraries returns a zygote with the libraries that other templates
// imported and that the call's code names too, or else parent. From then on no
// template imports them again. Waiting for a second user keeps the first call
// as fast as a cold one. The caller's use passes from parent to the result.
func (s *search) withLibraries(ctx context.Context, parent *zygote) *zygote {
	var z *zygote
	order := Order{Kind: Libraries}
	s.do(func() {
		known := s.librariesOf(s.call.Interpreter)
		growing := slices.ContainsFunc(s.zygotes, func(z *zygote) bool { return z.kind == Libraries && z.state == warming })
		if order.Guesses = known.wantedBy(s.call.Code, parent); len(order.Guesses) > 0 && !growing {
			z = s.add(Libraries, s.subject(Libraries), s.call)
			z.successor = true
		}
	})
	if z == nil {
		return parent
	}
	s.begin(z, parent, order)
	err := s.await(ctx, z)
	if err != nil {
		z, parent = parent, z
	}
	s.do(func() {
		if s.release(parent); err != nil && isLasting(err) && !errors.Is(err, context.Cause(ctx)) {
			s.librariesOf(s.call.Interpreter).refuse(order.Guesses...)
		}
	})
	return z
}
