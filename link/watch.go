package link

import (
	"time"

	"turbod/link/wire"
)

// watch ends a link that is idle, whose master has been stopped, or whose agent is stuck.
func (l *link) watch() {
	for answered, pause := 0, min(hostCheckInterval, l.config.idleTimeout); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-time.After(pause):
		}
		if l.loggedOut() {
			l.retire(wire.EndLogin)
		}
		idle, waited := l.expire()
		pause = min(hostCheckInterval, l.config.idleTimeout-idle)
		if min(waited, l.silence()) < hostCheckInterval {
			answered = 0
			continue
		}
		pause = hostCheckInterval
		if l.config.hostAnswers(l.ctx) {
			answered++
		}
		if answered >= maxHostChecks && l.silence() >= maxHostChecks*hostCheckInterval {
			l.end(errStuck)
		}
	}
}

// expire ends the link if it has been idle for long enough. It returns for how long it has been
// idle, or else for how long its oldest request has waited.
func (l *link) expire() (idle, waited time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.streams {
		waited = max(waited, time.Since(s.began))
	}
	if len(l.streams) == 0 && !l.leaving {
		// The task that opened a link must get to use it, however short the timeout and busy the controller.
		if l.calls == 0 && time.Since(l.opened) < min(startTimeout, 10*l.config.idleTimeout) {
			return 0, 0
		}
		if idle = time.Since(l.lastUsed); idle >= l.config.idleTimeout {
			l.retireLocked(wire.EndLink)
		}
	}
	return idle, waited
}

// idleSince returns false for a link that is in use.
func (l *link) idleSince() (time.Time, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastUsed, len(l.streams) == 0
}
