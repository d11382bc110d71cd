package model

import "slices"

// clientStep takes client i's next step in s, and names it. It returns "" if the client is blocked.
func (w world) clientStep(s *state, i int) string {
	switch c := &s.clients[i]; c.step {
	case connecting:
		return s.connect(c, openingStartLock)
	case openingStartLock:
		c.step, c.dir = lockingStart, s.dir
		return "opens the start lock"
	case lockingStart:
		if w.noLocks || !s.startLocked(c.dir) {
			c.step = reconnecting
			return "takes the start lock"
		}
	case reconnecting:
		return s.connect(c, spawning)
	case spawning:
		free := 1 + slices.Index(s.daemons[1:], daemon{})
		if w.noLocks && free > w.clients { // without locks there is no bound
			return ""
		}
		if free == 0 {
			panic("raise maxDaemons")
		}
		s.daemons[free] = daemon{step: probing, startDir: c.dir}
		c.step, c.child = awaitingReady, id(free)
		return "spawns a daemon"
	case awaitingReady:
		return c.hear()
	case connectingToChild:
		return s.connect(c, connecting)
	case asking:
		switch c.link {
		case offered:
			c.step, c.link, c.child = committed, commitSent, nobody
			return "commits"
		case broken:
			c.restart(connecting)
			return "starts over"
		}
	case committed:
		switch {
		case c.link == answered:
			c.restart(ranWarm)
			return "has its result"
		case c.link == broken && w.resend:
			c.restart(connecting)
			return "sends its call again"
		case c.link == broken:
			c.restart(outcomeUnknown)
			return "reports an unknown outcome"
		}
	}
	return ""
}

// connect also sends the call and closes the client's copy of the start lock.
func (s *state) connect(c *client, ifAbsent clientStep) string {
	if peer := s.listener(); peer != nobody {
		c.step, c.dir, c.peer, c.link = asking, 0, peer, pending
		return "connects"
	}
	if c.step = ifAbsent; ifAbsent == connecting {
		c.restart(connecting)
	}
	return "finds no listener"
}

// startLocked holds for as long as the client or its daemon has the lock's file open.
func (s *state) startLocked(dir uint8) bool {
	return slices.ContainsFunc(s.clients[:], func(c client) bool { return c.holdsLock() && c.dir == dir }) ||
		slices.ContainsFunc(s.daemons[:], func(d daemon) bool { return d.holdsStartLock() && d.startDir == dir })
}

func (c *client) hear() string {
	heard := c.word
	switch c.word = silence; heard {
	case ready:
		c.step = connectingToChild
	case again:
		c.restart(connecting)
	case died:
		c.step = spawning
	case failure:
		c.leave(ranCold)
	default:
		return ""
	}
	return "reads the readiness socket"
}

// restart closes all that the client has open, after the daemon has closed its end.
func (c *client) restart(step clientStep) { *c = client{step: step, runs: c.runs} }

// leave ends the client. Its daemon may not notice at once.
func (c *client) leave(end clientStep) {
	peer, link := c.peer, c.link
	if c.restart(end); peer != nobody {
		c.peer, c.link = peer, link
	}
	if end == ranCold {
		c.runs++
	}
}
