package policy

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"turbod/daemon/store"
)

// A Kind is a zygote's place in the line from interpreter to worker.
type Kind int

// The kinds of zygote.
const (
	Base      Kind = iota // Python as it starts
	Core                  // with what every wrapper imports from ansible-core's module_utils
	Libraries             // with the libraries that more than one module has imported
	Template              // with one module's imports
)

func (k Kind) String() string {
	return [...]string{"base", "base with ansible-core", "base with libraries", "template"}[k]
}

// A zygote's state only moves down this list.
type zygoteState int

const (
	warming zygoteState = iota
	ready
	failed  // kept for failureAge, so that the same failure is not repeated
	retired // takes no new calls; its process goes when its last user does
)

type zygote struct {
	origin
	kind Kind
	// subject is what a call must have too: a template's code, or the release of
	// ansible-core that a shared zygote holds.
	subject string
	began   time.Time
	warmed  chan struct{} // closed at the end of the warm-up

	// These are final once warmed is closed.
	parent  *zygote
	process Process
	report  Report
	err     error
	ended   time.Time
	files   map[string]store.Digest // of the payload, on which it depends; zero for one that must be absent
	guessed map[string]bool         // modules that it, or a zygote above it, was told to import

	state     zygoteState
	users     int // calls that wait for it or are being prepared from it
	lastUsed  uint64
	lastEnd   time.Time // of a call that it was used for
	handedOut bool      // its process became a worker
	successor bool      // a zygote that serves the same calls is ready already

	template
}

// add registers a zygote that is about to warm up for call, with one user.
func (p *Pool) add(kind Kind, subject string, call *Call) *zygote {
	z := &zygote{origin: originOf(call), kind: kind, subject: subject, began: time.Now(), warmed: make(chan struct{})}
	p.zygotes = append(p.zygotes, z)
	p.use(z)
	return z
}

func (p *Pool) use(z *zygote) {
	z.users++
	p.touch(z)
}

// touch makes a zygote more recently used than all below it, so that it outlasts them.
func (p *Pool) touch(z *zygote) {
	for ; z != nil; z = z.parent {
		z.lastUsed = p.tick()
	}
}

func (p *Pool) release(z *zygote) {
	z.users--
	z.letGo()
}

func (p *Pool) retire(z *zygote) {
	z.state = retired
	p.zygotes = slices.DeleteFunc(p.zygotes, func(other *zygote) bool { return other == z })
	z.letGo()
}

// letGo ends a retired zygote's processes, once nothing needs them.
func (z *zygote) letGo() {
	if z.state != retired {
		return
	}
	z.dropSpare()
	if z.users == 0 && z.process != nil && !z.handedOut {
		z.process.Retire()
	}
}

// retireBelow retires top and all that came from it, or everything if top is nil.
// It reports whether there was anything to retire.
func (p *Pool) retireBelow(top *zygote) (found bool) {
	for _, z := range slices.Clone(p.zygotes) {
		if z.descendsFrom(top) {
			p.retire(z)
			found = true
		}
	}
	for _, w := range slices.Clone(p.residents) {
		if w.from.descendsFrom(top) {
			p.retireResident(w)
			found = true
		}
	}
	return found
}

func (z *zygote) descendsFrom(top *zygote) bool {
	for ; z != top; z = z.parent {
		if z == nil {
			return false
		}
	}
	return true
}

func (z *zygote) base() *zygote {
	for z.parent != nil {
		z = z.parent
	}
	return z
}

// holdsFilesOf reports whether code has the files that z imported, and lacks those that it missed.
func (z *zygote) holdsFilesOf(code *store.Contents) bool {
	for name, digest := range z.files {
		if code.Files[name] != digest {
			return false
		}
	}
	return true
}

// sweep forgets the zygotes that have died, and failures that are old.
func (p *Pool) sweep() {
	for i := len(p.zygotes) - 1; i >= 0; i-- {
		z := p.zygotes[i]
		if (z.state == ready && !z.process.Alive()) || z.mayBeTriedAgain() {
			p.retire(z)
		}
	}
}

// trim makes room for newcomer, and reports whether a zygote had to go.
func (p *Pool) trim(newcomer *zygote) (evicted bool) {
	keep := func(limit int, counts func(*zygote) bool) {
		for {
			var oldest *zygote
			count := 0
			for _, z := range p.zygotes {
				if z.kind != newcomer.kind || z.state == warming || !counts(z) {
					continue
				}
				if count++; z.users == 0 && z != newcomer && (oldest == nil || z.lastUsed < oldest.lastUsed) {
					oldest = z
				}
			}
			if count <= limit || oldest == nil {
				return
			}
			if evicted = evicted || oldest.state == ready; oldest.kind == Base {
				p.retireBelow(oldest)
			} else {
				p.retire(oldest)
			}
		}
	}
	keep(maxZygotes[newcomer.kind], func(*zygote) bool { return true })
	if newcomer.kind == Template {
		keep(maxVariants, func(z *zygote) bool { return z.subject == newcomer.subject })
	}
	return evicted
}

// mayBeTriedAgain does not wait after a want of descriptors, which the end of any call relieves.
func (z *zygote) mayBeTriedAgain() bool {
	return z.state == failed && (time.Since(z.ended) > failureAge || errors.Is(z.err, syscall.EMFILE))
}
