package model

import "slices"

// daemonStep takes the next step of daemon me's main goroutine. It returns "" if that is blocked.
func (w world) daemonStep(s *state, me id) string {
	if s.daemons[me].step < serving {
		return w.startStep(s, me)
	}
	return w.exitStep(s, me)
}

func (w world) startStep(s *state, me id) string {
	d, what := &s.daemons[me], ""
	switch d.step {
	case absent:
		return ""
	case probing, reprobing:
		dir := s.dir
		if d.step == reprobing {
			dir = d.dir
		}
		if what = "finds the socket unused"; s.bound(dir) {
			s.end(me, again)
			return "finds the socket in use, and exits"
		}
	case openingDir:
		what, d.dir = "opens the directory and the socket lock", s.dir
	case lockingSocket:
		if what = "takes the socket lock"; !w.noLocks && s.socketLocked(d.dir) {
			return ""
		}
	case verifyingLock:
		if what = "finds its lock in place"; d.dir != s.dir {
			s.end(me, again)
			return "finds its lock deleted, and exits"
		}
	case clearing:
		what = "unlinks any old socket"
		s.unlink(me)
	case binding:
		switch what = "binds"; {
		case d.dir != s.dir:
			s.end(me, again)
			return "finds its directory deleted, and exits"
		case s.sockets[d.dir] != nobody:
			s.end(me, failure)
			return "cannot bind, and exits"
		}
		s.sockets[d.dir] = me
	case listening:
		what = "listens"
	case noting:
		if what = "notes its socket's inode"; s.sockets[d.dir] == nobody {
			s.end(me, again)
			return "finds its socket deleted, and exits"
		}
	case announcing:
		what, d.startDir = "says ready, and closes the start lock", 0
		s.tell(me, ready)
	}
	d.step++
	return what
}

func (w world) exitStep(s *state, me id) string {
	switch d := &s.daemons[me]; d.step {
	case serving:
		if !w.oldExit && s.sockets[s.dir] != me || d.dir != s.dir {
			d.step = closed
			return "has lost its socket or lock, and drains"
		}
		awaited := slices.ContainsFunc(s.clients[:], func(c client) bool { return c.child == me })
		if !awaited && !s.held(me) && d.lease != inForce && d.lease != orphaned {
			d.step, s.deserted = closed, s.deserted || d.used && s.runLives
			return "reaches its deadline"
		}
	case closed:
		if d.step = releasing; w.oldExit || s.sockets[d.dir] == me {
			d.step = unlinking
		}
		return "checks whose the socket is"
	case unlinking:
		if w.oldExit && s.sockets[d.dir] == nobody {
			s.closeListener(me)
			*d = daemon{step: stuck}
			return "fails to unlink the socket, and stays"
		}
		s.unlink(me)
		d.step = releasing
		return "unlinks the socket"
	case releasing:
		s.closeListener(me)
		*d = daemon{step: draining}
		return "closes the listener and the socket lock"
	case draining:
		if !s.held(me) {
			s.end(me, died)
			return "exits"
		}
	}
	return ""
}

// callStep takes the next step of the goroutine that serves client i.
func (w world) callStep(s *state, i int) string {
	c := &s.clients[i]
	d := &s.daemons[c.peer]
	step := d.step
	switch {
	case c.link == pending && step >= announcing && step <= serving:
		if c.link = admitted; s.runLives && d.lease == noRun {
			d.lease = joined
		}
		return "is admitted"
	case (c.link == pending || c.link == admitted) && step > serving:
		c.hangUp(broken)
		return "is declined"
	case c.link == admitted:
		c.link = offered
		return "gets an offer"
	case c.link == offered && c.ended():
		c.hangUp(broken)
		return "is abandoned"
	case c.link == commitSent:
		c.link = running
		c.runs++
		return "runs"
	case c.link == running:
		switch d.used = w.inRun; {
		case d.lease == joined && !w.noLease:
			d.lease = inForce
		case d.lease == lapsed && w.lateLease:
			d.lease = orphaned
		}
		c.hangUp(answered)
		return "ends"
	}
	return ""
}

// leaseStep takes the step of the goroutine that waits for the run to end.
func leaseStep(s *state, me id) string {
	if d := &s.daemons[me]; !s.runLives && (d.lease == joined || d.lease == inForce) {
		d.lease = lapsed
		return "sees the run end"
	}
	return ""
}

func (c *client) hangUp(last link) {
	if c.peer, c.link = nobody, last; c.ended() {
		c.link = unlinked
	}
}

func (s *state) held(me id) bool {
	return slices.ContainsFunc(s.clients[:], func(c client) bool { return c.peer == me && c.link >= admitted })
}

func (s *state) socketLocked(dir uint8) bool {
	return slices.ContainsFunc(s.daemons[:], func(d daemon) bool { return d.holdsSocketLock() && d.dir == dir })
}

// unlink acts in the directory that the daemon locked in.
func (s *state) unlink(me id) {
	file := &s.sockets[s.daemons[me].dir]
	if *file != me && *file != stale && s.daemons[*file].accepts() {
		s.robbed = true
	}
	*file = nobody
}

func (s *state) closeListener(me id) {
	for dir, owner := range s.sockets {
		if owner == me {
			s.sockets[dir] = stale
		}
	}
}

func (s *state) tell(me id, w word) {
	for i := range s.clients {
		if c := &s.clients[i]; c.child == me && c.step == awaitingReady && c.word == silence {
			c.word = w
		}
	}
}

// end removes the process, and with it its locks and connections.
func (s *state) end(me id, last word) {
	s.tell(me, last)
	s.closeListener(me)
	s.daemons[me] = daemon{}
	for i := range s.clients {
		c := &s.clients[i]
		if c.child == me {
			c.child = nobody
		}
		if c.peer == me {
			c.hangUp(broken)
		}
	}
}
