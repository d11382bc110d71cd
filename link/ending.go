package link

import (
	"slices"
	"time"

	"turbod/link/wire"
)

// retire takes no more requests, and ends the link with the last one that a task waits for.
func (l *link) retire(ending wire.Ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retireLocked(ending)
}

func (l *link) retireLocked(ending wire.Ending) {
	l.retired, l.ending = true, max(l.ending, ending)
	l.settle()
}

// settle ends a retired link if it can. The caller holds mu.
func (l *link) settle() {
	if !l.retired || l.leaving || l.isAwaited() {
		return
	}
	l.leaving = true
	if l.ending == wire.EndLink && len(l.streams) == 0 {
		l.end(errUnsent) // nothing is on its way that cutting the session would lose
		return
	}
	// The agent's exit ends the session, and so our input.
	ending := l.ending
	go func() {
		defer time.AfterFunc(endTimeout(ending), func() { l.end(errUnsent) }).Stop()
		l.writing.Lock()
		_ = l.conn.Write(wire.KindEnd, ending, nil)
		l.writing.Unlock()
		<-l.ctx.Done()
	}()
}

func endTimeout(ending wire.Ending) time.Duration {
	if ending == wire.EndEverything {
		return leaveTimeout + wire.StraysTimeout
	}
	return leaveTimeout
}

// isAwaited reports whether a task waits for one of the link's requests. The caller holds mu.
func (l *link) isAwaited() bool {
	for _, s := range l.streams {
		if !s.background && !s.abandoned {
			return true
		}
	}
	return false
}

// endNow retires links, and returns when they and their sessions have gone. Only for EndEverything does
// it wait for a link that is running another task's command, whose session stock would have open too.
func endNow(links []*link, ending wire.Ending) {
	links = slices.DeleteFunc(slices.Clone(links), func(l *link) bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.retireLocked(ending)
		return !l.leaving && ending != wire.EndEverything
	})
	timeout := time.After(endTimeout(ending))
	for _, l := range links {
		select {
		case <-l.gone:
		case <-timeout:
			return
		}
	}
}

// endLoggedOut ends the links whose masters have been stopped: those of one host, or with "" all.
func (m *Manager) endLoggedOut(name string) {
	links := m.linksWhere(func(l *link) bool { return name == "" || l.config.name == name })
	endNow(slices.DeleteFunc(links, func(l *link) bool { return !l.loggedOut() }), wire.EndLogin)
}

func (l *link) loggedOut() bool { return l.config.carrier != nil && !l.config.carrier.current() }
