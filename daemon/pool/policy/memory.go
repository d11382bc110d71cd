package policy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"turbod/protocol"
)

// memory is the state of the watch on what idle processes hold.
type memory struct {
	limit   uint64 // of the latest call
	run     string // and its run
	pending bool   // an audit is due or under way
	again   bool   // and the pool has changed since it began

	// The last measurement, which belongs to the audit.
	total uint64
	sizes map[Process]uint64 // RSS
}

// An idler is something that could be retired now.
type idler struct {
	processes []Process
	lastUsed  uint64
	pss       uint64
	evict     func() bool // reports false if it has been used since; it runs under the lock
}

// auditSoon is called whenever memory may have grown. No timer runs in an idle pool. It runs under the lock.
func (p *Pool) auditSoon(call *Call) {
	m := &p.memory
	m.limit, m.run, m.again = call.MaxMemory, call.Run, m.pending
	if !m.pending && m.limit > 0 {
		m.pending = true
		time.AfterFunc(auditDelay, p.audit)
	}
}

// audit retires idle processes, least recently used first, until the rest fit the limit.
func (p *Pool) audit() {
	var idlers []*idler
	var limit uint64
	var run string
	p.do(func() { idlers, limit, run, p.memory.again = p.idlers(), p.memory.limit, p.memory.run, false })

	var total uint64
	if limit > 0 {
		total = p.memory.measure(idlers, limit)
	}
	evicted := 0
	p.do(func() {
		left := total
		for _, i := range idlers {
			if left > limit && i.evict() {
				left -= i.pss
				evicted++
			}
		}
		// Their shares of common pages pass to those that stay, which may then be too large in turn.
		if p.memory.pending = p.memory.again || total > limit; p.memory.pending {
			time.AfterFunc(auditDelay, p.audit)
		}
	})
	if evicted > 0 {
		p.logDegraded(origin{run: run}, protocol.CodeMemoryLimit,
			"idle Python processes held more than TURBO_MAX_MEMORY (%d MiB), so the least recently used were retired", limit>>20)
	}
}

// Shed retires a share of the idle processes, least recently used first, and reports whether there were any.
func (p *Pool) Shed(share float64) (shed bool) {
	p.do(func() {
		idlers := p.idlers()
		for _, i := range idlers[:int(math.Ceil(share*float64(len(idlers))))] {
			shed = i.evict() || shed
		}
	})
	return shed
}

func (p *Pool) idlers() (idlers []*idler) {
	for _, w := range p.residents {
		if lastUsed := w.lastUsed; w.state == idle {
			idlers = append(idlers, &idler{processes: []Process{w.Process}, lastUsed: lastUsed, evict: func() bool {
				unused := w.state == idle && w.lastUsed == lastUsed
				if unused {
					p.retireResident(w)
				}
				return unused
			}})
		}
	}
	for _, z := range p.zygotes {
		if lastUsed := z.lastUsed; z.state == ready && z.users == 0 {
			i := &idler{processes: []Process{z.process}, lastUsed: lastUsed, evict: func() bool {
				unused := z.state == ready && z.lastUsed == lastUsed
				if unused {
					p.retire(z)
				}
				return unused
			}}
			if z.spare != nil {
				i.processes = append(i.processes, z.spare)
			}
			idlers = append(idlers, i)
		}
	}
	slices.SortFunc(idlers, func(a, b *idler) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	return idlers
}

// measure fills in each idler's PSS and returns the sum, or 0 if that is surely
// within limit. PSS costs a millisecond for each process, and RSS next to nothing.
func (m *memory) measure(idlers []*idler, limit uint64) (total uint64) {
	sizes := map[Process]uint64{}
	var rss, growth uint64
	for _, i := range idlers {
		for _, process := range i.processes {
			size := process.RSS()
			sizes[process], rss, growth = size, rss+size, growth+size-min(size, m.sizes[process])
		}
	}
	// The margin is for pages that were shared and no longer are, which RSS does not show.
	if rss <= limit || m.total+growth <= limit/2 {
		return 0
	}
	for _, i := range idlers {
		for _, process := range i.processes {
			i.pss += process.PSS()
		}
		total += i.pss
	}
	m.total, m.sizes = total, sizes
	return total
}
