package policy

import (
	"context"
	"slices"

	"turbod/protocol"
)

// template is the part of a zygote that only a template uses.
type template struct {
	spare    Process // a forked worker, made ahead of time; may be nil
	sparing  bool    // one is being made
	sparedAt uint64  // the pool's count of calls at that time

	late     []string      // what its calls imported that it lacks
	lateFrom *Surroundings // those of the last such call
	taught   bool          // a successor has been begun
}

// fork gives w a new process from t, and releases t.
func (s *search) fork(ctx context.Context, t *zygote, w *Worker) (err error) {
	kind := s.role(t.report)
	w.from, w.resident = t, kind == protocol.RoleResident
	var successor *zygote
	var order Order
	s.do(func() {
		if !w.resident && t.spare != nil && t.spare.Alive() {
			w.Process, t.spare = t.spare, nil
		}
		if w.resident {
			w.origin = originOf(s.call)
			s.residents = append(s.residents, w)
		}
		if successor, order = s.planSuccessor(t); w.Process != nil && successor == nil {
			s.release(t)
			t = nil
		}
	})
	if t == nil {
		return nil
	}
	process := w.Process
	if process == nil {
		process, err = t.process.Fork(ctx, kind)
	}
	if successor != nil {
		s.begin(successor, t, order)
	}
	s.do(func() {
		if s.release(t); successor != nil {
			s.release(successor)
		}
		if w.Process = process; err != nil {
			s.retireResident(w)
		}
	})
	return err
}

// planSuccessor registers a template that has t's late imports too, if it is
// time for one. That is when t is used again, so a module that runs once costs
// nothing more. It runs under the lock.
func (s *search) planSuccessor(t *zygote) (*zygote, Order) {
	// If t is still in use after it has had a successor, the late imports read
	// something that differs between calls. Only a repeat shows that another would be used.
	if len(t.late) == 0 || t.state != ready || (t.taught && !sameEnvironment(t.lateFrom, s.call.Surroundings)) {
		return nil, Order{}
	}
	if slices.ContainsFunc(s.zygotes, func(z *zygote) bool { return z.state == warming && z.subject == t.subject }) {
		return nil, Order{}
	}
	learned := s.lesson(t.origin)
	if len(learned.badGuesses) >= maxSkips {
		return nil, Order{}
	}
	z := s.add(Template, t.subject, s.call)
	order := Order{Kind: Template, Guesses: t.late, Skip: slices.Concat(learned.skip, learned.badGuesses)}
	z.successor, t.taught, t.late = true, true, nil
	return z, order
}

// noteImports keeps what a call from t imported. It runs under the lock.
func (p *Pool) noteImports(t *zygote, call *Call, imports []string) {
	learned := p.lesson(t.origin)
	if len(imports) == 0 || learned.noGuesses {
		return
	}
	known := map[string]bool{}
	for _, name := range slices.Concat(t.late, learned.skip, learned.badGuesses) {
		known[name] = true
	}
	for _, name := range imports {
		if !known[name] && !known[topLevel(name)] && !t.guessed[name] {
			t.late = append(t.late, name)
		}
	}
	t.lateFrom = call.Surroundings
}
