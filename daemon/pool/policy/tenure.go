package policy

import (
	"slices"
	"time"
)

// Most templates of a real role serve one call, and each holds as much memory as the next. So a
// zygote stays only for as long as it has earned: the time that it took to make, multiplied by
// tenureFactor for each use. Its uses outlast it, so one that is wanted again soon stays for good.

// usesOf returns the count that z shares with those made for the same purpose before and after it.
// It runs under the lock, as does all that follows.
func (p *Pool) usesOf(z *zygote) *int {
	if z.kind == Template {
		return &p.lesson(z.origin).uses
	}
	return &p.lesson(origin{interpreter: z.interpreter, code: z.kind.String()}).uses
}

// noteReturn is for a new template. If its code has been dropped before, that was too soon, and the
// next trials would probably be lost as well.
func (p *Pool) noteReturn(t *zygote) {
	if uses := p.usesOf(t); *uses > 0 {
		*uses = max(*uses, returnUses)
	}
}

// tenure is 0 for a zygote that stays: one that waits for its first call, or that logins depend on.
func (p *Pool) tenure(z *zygote) time.Duration {
	uses := *p.usesOf(z)
	if uses == 0 || uses > maxTrialUses || z.report.Resident {
		return 0
	}
	tenure := max(z.ended.Sub(z.began), minCost)
	if z.kind == Template && uses == 1 { // the large ones seldom serve twice
		tenure = max(tenure/2, minCost)
	}
	for above := z.parent; z.kind != Template && above != nil; above = above.parent { // they may have to be made too
		tenure += above.ended.Sub(above.began)
	}
	for range uses {
		tenure *= tenureFactor
	}
	return tenure
}

// rest starts the tenure of a call's template, and of what was forked for that.
func (p *Pool) rest(t *zygote, call *Call) {
	now := time.Now()
	for z := t.parent; z != nil && t.lastEnd.IsZero(); z = z.parent {
		z.lastEnd = now
	}
	t.lastEnd, p.keepAll = now, call.KeepAll
	p.expire()
}

// expire retires the zygotes whose tenure is over, and comes again when the next one's is.
func (p *Pool) expire() {
	p.expiry.Stop()
	if p.keepAll {
		return
	}
	var waits []time.Duration
	for _, z := range slices.Clone(p.zygotes) {
		tenure := p.tenure(z)
		if z.state != ready || z.users > 0 || tenure == 0 || z.lastEnd.IsZero() {
			continue
		}
		if left := tenure - time.Since(z.lastEnd); left > 0 {
			waits = append(waits, left)
		} else {
			p.retire(z)
		}
	}
	if len(waits) > 0 {
		p.expiry.Reset(slices.Min(waits))
	}
}
