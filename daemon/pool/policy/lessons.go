package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"turbod/daemon/store"
	"turbod/protocol"
)

// A lesson is what warm-ups and calls have shown about one code. It outlasts that code's templates.
type lesson struct {
	skip       []string // its own imports that spoil a zygote
	badGuesses []string // and those of its calls that do
	noCore     bool     // one of them is what the wrapper imports
	noGuesses  bool     // it changes what an import depends on, and then makes that import
	uses       int      // see usesOf
	follower   string   // the code whose call came after its last one
	forked     bool     // no adapter recognises it
}

type lessonKey struct {
	interpreter any
	code        string
}

// libraries are the modules that one interpreter's templates have imported.
type libraries struct {
	names   []string          // in the order of their import
	teacher map[string]string // the code that first imported each
	refused map[string]bool   // top-level names that cannot be shared

	first   string // the first code that it served
	several bool   // and there has been another
}

// All that follows runs under the lock.

func (p *Pool) lesson(of origin) *lesson {
	return remembered(p.lessons, lessonKey{of.interpreter, of.code}, func() *lesson { return &lesson{} })
}

func (p *Pool) librariesOf(interpreter any) *libraries {
	return remembered(p.libraries, interpreter, func() *libraries {
		return &libraries{teacher: map[string]string{}, refused: map[string]bool{}}
	})
}

// remembered starts afresh when the map is full: all that is in it can be learned again.
func remembered[K comparable, V any](known map[K]*V, key K, create func() *V) *V {
	if known[key] == nil {
		if len(known) >= maxLessons {
			clear(known)
		}
		known[key] = create()
	}
	return known[key]
}

func (p *Pool) forget(interpreter any) {
	delete(p.libraries, interpreter)
	maps.DeleteFunc(p.lessons, func(key lessonKey, _ *lesson) bool { return key.interpreter == interpreter })
}

func (p *Pool) learnFrom(z *zygote, report Report, err error) {
	if z.kind == Base {
		return
	}
	learned := p.lesson(z.origin)
	switch {
	case report.WrongGuess:
		learned.noGuesses = true
	case report.Skip != "" && z.kind == Libraries:
		p.librariesOf(z.interpreter).refuse(report.Skip)
	case report.Skip != "" && z.successor:
		learned.badGuesses = append(slices.Clip(learned.badGuesses), report.Skip)
		z.parent.taught = false // its calls will report the other imports again
	case report.Skip != "":
		learned.skip = append(slices.Clip(learned.skip), report.Skip)
		learned.noCore = learned.noCore || z.kind == Core
	case err == nil && z.kind == Template && !z.successor:
		learned.forked = !report.Resident
		p.noteReturn(z)
		p.librariesOf(z.interpreter).add(report.Imports, z.code)
	}
}

// stopGuessing retires the processes that hold modules which were imported on
// a guess for a code. It reports whether that is news.
func (p *Pool) stopGuessing(of origin) bool {
	learned := p.lesson(of)
	news := !learned.noGuesses
	learned.noGuesses = true
	for _, z := range slices.Clone(p.zygotes) {
		if z.kind == Template && z.subject == of.code && (z.state == warming || len(z.guessed) > 0) {
			p.retire(z)
		}
	}
	return news
}

// meet reports whether the interpreter serves more than one code. Until it
// does, a shared zygote would cost time and memory, and save nothing.
func (l *libraries) meet(code string) bool {
	l.first = cmp.Or(l.first, code)
	l.several = l.several || code != l.first
	return l.several
}

func (l *libraries) add(names []string, code string) {
	for _, name := range names {
		if l.teacher[name] == "" {
			l.teacher[name], l.names = code, append(l.names, name)
		}
	}
}

func (l *libraries) refuse(names ...string) {
	for _, name := range names {
		l.refused[topLevel(name)] = true
	}
}

// wantedBy returns the libraries that another code imported, that this one names, and that parent lacks.
func (l *libraries) wantedBy(code *store.Contents, parent *zygote) (wanted []string) {
	for _, name := range l.names {
		if top := topLevel(name); code.Imports[top] && !l.refused[top] && l.teacher[name] != code.ID && !parent.guessed[name] {
			wanted = append(wanted, name)
		}
	}
	return wanted
}

func topLevel(module string) string {
	top, _, _ := strings.Cut(module, ".")
	return top
}

// logWrongGuess must not run under the lock.
func (p *Pool) logWrongGuess(from origin) {
	p.logDegraded(from, protocol.CodeImportOrder,
		"it changes a variable, a file, its directory or sys.path before an import, so nothing more is imported ahead of it")
}
