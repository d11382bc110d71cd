package pool

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/protocol/settings"
)

// A template is a zygote that has run one code's imports.
type template struct {
	warmup
	base   *base
	code   *store.Code
	module string

	zygote   *process
	resident bool     // an adapter recognises the code
	spare    *process // a forked worker, made ahead of time; may be nil
	sparing  bool
	lastEnd  time.Time       // of a forked call
	seen     map[string]bool // late imports that calls have reported
	pending  []string        // those of them that zygote has not tried
	learning bool
	dropped  bool
}

// fromTemplate returns a new worker for req, marked busy.
func (p *Pool) fromTemplate(ctx context.Context, b *base, req *Request) (*process, error) {
	t := p.useTemplate(b, req)
	defer p.releaseTemplate(t)
	if err := t.wait(ctx); err != nil {
		return nil, err
	}

	role := protocol.RoleForked
	if mode := req.Settings.Mode; mode == settings.Resident || (mode == settings.Auto && t.resident) {
		role = protocol.RoleResident
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learn(t)
	proc := t.spare
	if role == protocol.RoleForked && proc.usable() {
		t.spare = nil
	} else {
		zygote := t.zygote
		p.mu.Unlock()
		var err error
		proc, err = zygote.fork(ctx, order{Role: role}, role, t.module)
		if p.mu.Lock(); err != nil {
			return nil, err
		}
	}
	proc.role, proc.busy, proc.template = role, true, t
	t.zygote.calls++
	return proc, nil
}

func (p *Pool) useTemplate(b *base, req *Request) *template {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := b.templates[req.Code.ID]
	if t != nil && t.spent(t.zygote) {
		t.drop()
		t = nil
	}
	if t == nil {
		t = &template{
			warmup: warmup{done: make(chan struct{})},
			base:   b, code: req.Code, module: req.Payload.Module(), seen: map[string]bool{},
		}
		b.templates[req.Code.ID] = t
		go p.warm(t, req.Payload.FQN)
	}
	t.use()
	return t
}

func (p *Pool) warm(t *template, fqn string) {
	began := time.Now()
	o := order{Role: protocol.RoleTemplate, Zip: hex.EncodeToString([]byte(t.code.Path)), FQN: fqn}
	zygote, r, err := p.derive(p.parentFor(t.base, t.code), o, t.module)
	if err == nil {
		p.event(protocol.EventWarmup, t.module, fmt.Sprintf("ready in %s", time.Since(began).Round(time.Millisecond)))
	} else {
		err = fmt.Errorf("warm up a template: %w", err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	t.zygote, t.resident = zygote, r.Resident
	if !t.code.Meddles {
		t.base.learn(r.Imports)
	}
	if t.dropped {
		zygote.retire()
	}
	t.finish(err)
}

func (p *Pool) releaseTemplate(t *template) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.users--
	count := 0
	for _, b := range p.bases {
		count += len(b.templates)
	}
	for ; count > maxTemplates; count-- {
		var oldest *template
		for _, b := range p.bases {
			for _, other := range b.templates {
				if other.users == 0 && (oldest == nil || other.lastUsed.Before(oldest.lastUsed)) {
					oldest = other
				}
			}
		}
		if oldest == nil {
			return
		}
		oldest.drop()
	}
}

// drop ends t's idle processes. mu is held.
func (t *template) drop() {
	t.dropped = true
	delete(t.base.templates, t.code.ID)
	t.zygote.retire()
	t.spare.retire()
}

// callBegan forks the next call's worker now, if calls come too fast for it to wait. mu is held.
func (p *Pool) callBegan(t *template) {
	if time.Since(t.lastEnd) < 2*spareDelay {
		p.addSpare(t)
	}
}

// callEnded is told what the call imported after t had forked it. mu is held.
func (p *Pool) callEnded(t *template, imports []string) {
	for _, name := range imports {
		if !t.seen[name] && !t.code.Meddles {
			t.seen[name], t.pending = true, append(t.pending, name)
		}
	}
	t.lastEnd = time.Now()
	time.AfterFunc(spareDelay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.addSpare(t)
	})
}

// addSpare forks the next call's worker in the background. mu is held.
func (p *Pool) addSpare(t *template) {
	if t.sparing || t.spare.usable() || !t.zygote.usable() {
		return
	}
	t.sparing = true
	go func(zygote *process) {
		// On failure, the next call forks its own.
		spare, _ := zygote.fork(context.Background(), order{Role: protocol.RoleForked}, protocol.RoleSpare, t.module)
		p.mu.Lock()
		defer p.mu.Unlock()
		if t.sparing, t.spare = false, spare; zygote != t.zygote || t.dropped {
			spare.retire()
		}
	}(t.zygote)
}

// learn replaces t's zygote, in the background, with one that has the late
// imports. It runs when t is used again, so a module that runs once costs
// nothing more. mu is held.
func (p *Pool) learn(t *template) {
	if t.learning || len(t.pending) == 0 {
		return
	}
	o, parent := order{Role: protocol.RoleTemplate, Imports: t.pending}, t.zygote
	t.learning, t.pending = true, nil
	go func() {
		successor, _, err := p.derive(parent, o, t.module)
		p.mu.Lock()
		defer p.mu.Unlock()
		if t.learning = false; err != nil || t.dropped {
			successor.retire()
			return
		}
		successor.calls, t.zygote = parent.calls, successor
		parent.retire()
		if t.spare != nil {
			t.spare.retire()
			p.addSpare(t)
		}
	}()
}
