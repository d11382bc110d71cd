package pool

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"turbod/daemon/store"
	"turbod/daemon/watch"
	"turbod/protocol"
)

// A base is one interpreter in one environment, and all that descends from it.
// Its zygotes hold the standard library and installed libraries, never payload code.
type base struct {
	warmup
	key   baseKey
	watch *watch.Set

	bare      *process        // as Python started
	grown     *process        // bare's successor with shared libraries; may be nil
	shared    map[string]bool // the modules that grown was asked to import
	learned   []string        // libraries that templates imported and grown lacks, in import order
	growing   bool
	templates map[string]*template // by code
	residents []*resident          // idle ones, most recently used last
	dropped   bool                 // takes no new calls
	closed    bool                 // and has let its processes go
}

// useBase returns a started base for req, which the caller must release.
func (p *Pool) useBase(ctx context.Context, req *Request) (*base, error) {
	key := keyOf(req)
	p.mu.Lock()
	b := p.bases[key]
	p.mu.Unlock()
	var changed string
	if b != nil {
		changed = b.watch.Changed()
	}

	p.mu.Lock()
	if b == nil || b.dropped {
		changed = ""
	} else if changed != "" || b.spent(b.bare) {
		p.drop(b)
	}
	if b = p.bases[key]; b == nil {
		b = &base{warmup: warmup{done: make(chan struct{})}, key: key, watch: watch.New(), templates: map[string]*template{}}
		p.bases[key] = b
		go p.start(b, req.Env)
	}
	b.use()
	p.mu.Unlock()

	if changed != "" {
		p.event(protocol.EventRetire, "", "a base and all below it: "+redact(changed, req.Env)+" changed")
	}
	if err := b.wait(ctx); err != nil {
		p.release(b)
		return nil, err
	}
	return b, nil
}

func (p *Pool) start(b *base, env []string) {
	bare, err := p.spawn(b, env)
	p.mu.Lock()
	defer p.mu.Unlock()
	b.bare = bare
	b.finish(err)
}

func (p *Pool) release(b *base) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.users--; b.dropped {
		p.drop(b)
	}
	for len(p.bases) > maxBases {
		var oldest *base
		for _, other := range p.bases {
			if other.users == 0 && (oldest == nil || other.lastUsed.Before(oldest.lastUsed)) {
				oldest = other
			}
		}
		if oldest == nil {
			return
		}
		p.drop(oldest)
	}
}

// drop takes b out of service, and ends its idle processes once no call is
// being prepared from it. mu is held.
func (p *Pool) drop(b *base) {
	if !b.dropped {
		b.dropped = true
		delete(p.bases, b.key)
	}
	if b.users > 0 || b.closed {
		return
	}
	b.closed = true
	for proc := range p.processes {
		if proc.base == b && !proc.busy {
			proc.retire()
		}
	}
	for _, r := range b.residents {
		r.expiry.Stop()
	}
	go b.watch.Close() // closing an inotify descriptor takes milliseconds
}

// parentFor returns the zygote from which to fork code's template. If an earlier
// template imported libraries that code uses too, the base first takes them in,
// and from then on no template imports them again. Waiting for a second user
// keeps the first call as fast as a cold one.
func (p *Pool) parentFor(b *base, code *store.Code) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if code.Meddles {
		return b.bare
	}
	if !b.grown.usable() {
		b.grown, b.shared = nil, map[string]bool{}
	}
	var wanted []string
	b.learned = slices.DeleteFunc(b.learned, func(name string) bool {
		top, _, _ := strings.Cut(name, ".")
		want := !b.growing && code.Imports[top] && !b.shared[name]
		if want {
			b.shared[name], wanted = true, append(wanted, name)
		}
		return want
	})
	if len(wanted) > 0 {
		parent := b.newest()
		b.growing = true
		p.mu.Unlock()
		grown, _, err := p.derive(parent, order{Role: protocol.RoleBase, Imports: wanted}, "")
		p.mu.Lock()
		if b.growing = false; err == nil {
			b.grown.retire()
			b.grown = grown
		}
	}
	return b.newest()
}

func (b *base) newest() *process {
	if b.grown.usable() {
		return b.grown
	}
	return b.bare
}

// learn notes libraries that a template imported. mu is held.
func (b *base) learn(names []string) {
	known := map[string]bool{}
	for _, name := range b.learned {
		known[name] = true
	}
	for _, name := range names {
		if !known[name] && !b.shared[name] {
			b.learned = append(b.learned, name)
		}
	}
}

// derive forks a zygote from parent and warms it up as ordered, leaving out
// each import that turns out to be unsafe.
func (p *Pool) derive(parent *process, o order, module string) (*process, reply, error) {
	for o.Skip = []string{}; len(o.Skip) <= maxSkips; {
		began := time.Now()
		zygote, err := parent.fork(context.Background(), o, o.Role, module)
		if err != nil {
			return nil, reply{}, err
		}
		r, err := zygote.await(context.Background(), warmPatience)
		if err != nil {
			return nil, r, zygote.explain(err)
		}
		if r.Skip == "" {
			parent.base.watch.Add(r.paths, began)
			return zygote, r, nil
		}
		p.event(protocol.EventSkip, module, "each call imports "+r.Skip+" itself, because that import "+r.Error)
		o.Skip = append(o.Skip, r.Skip)
	}
	return nil, reply{}, errors.New("too many imports are unsafe to share")
}
