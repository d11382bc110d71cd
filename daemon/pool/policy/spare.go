package policy

import (
	"cmp"
	"context"
	"slices"

	"turbod/protocol"
)

// A spare that is never used has cost nearly as much as a call. Roles take turns among more modules
// than may have one, so it goes to the module that is expected next, and gets time to be used.
// All of this runs under the lock.

// noteTurn counts a call from t.
func (p *Pool) noteTurn(t *zygote) {
	if p.latest != nil {
		p.latest.follower = t.code
	}
	p.latest = p.lesson(t.origin)
	p.calls++
}

// spareAfter adds a spare for the code that followed t's the last time, or else for t's own.
func (p *Pool) spareAfter(t *zygote) {
	code := cmp.Or(p.lesson(t.origin).follower, t.code)
	var next *zygote
	for _, z := range p.zygotes {
		fits := z.kind == Template && z.state == ready && z.subject == code && z.interpreter == t.interpreter
		if fits && (next == nil || z.lastUsed > next.lastUsed) {
			next = z
		}
	}
	if next != nil {
		p.addSpare(next)
	}
}

// addSpare forks t's next worker in the background, once its code has run twice.
func (p *Pool) addSpare(t *zygote) {
	if t.state != ready || t.hasSpare() || *p.usesOf(t) < 2 || !p.makeRoomForSpare() {
		return
	}
	t.sparing, t.sparedAt = true, p.calls
	go func() {
		spare, err := t.process.Fork(context.Background(), protocol.RoleSpare)
		p.do(func() {
			if t.sparing = false; err == nil {
				t.spare = spare
				t.letGo()
			}
		})
		if err != nil && isLasting(err) {
			p.logDegraded(t.origin, protocol.CodeNoSpare, "the next call forks its own worker: %v", err)
		}
	}()
}

func (p *Pool) makeRoomForSpare() bool {
	spared := slices.DeleteFunc(slices.Clone(p.zygotes), func(z *zygote) bool { return !z.hasSpare() })
	if len(spared) < maxSpares {
		return true
	}
	oldest := slices.MinFunc(spared, func(a, b *zygote) int { return cmp.Compare(a.sparedAt, b.sparedAt) })
	if oldest.sparing || p.calls-oldest.sparedAt < sparePatience {
		return false
	}
	oldest.dropSpare()
	return true
}

func (t *template) hasSpare() bool { return t.sparing || (t.spare != nil && t.spare.Alive()) }

func (t *template) dropSpare() {
	if t.spare != nil {
		t.spare.Retire()
		t.spare = nil
	}
}
