package model

// strike calls try with each fault that could happen in s.
func strike(s *state, try func(actor string, index int, what string, apply func(*state))) {
	for i, c := range s.clients {
		if c.step == unused || c.ended() {
			continue
		}
		try("client", i, "is killed", func(s *state) { s.clients[i].leave(crashed) })
		if c.step != lockingStart && c.step != awaitingReady && c.step != asking {
			continue
		}
		try("client", i, "times out", func(s *state) {
			if c.step == lockingStart && s.listener() != nobody {
				s.connect(&s.clients[i], connecting)
				return
			}
			if c.step == awaitingReady && c.child != nobody {
				s.kill(c.child)
			}
			s.clients[i].leave(ranCold)
		})
	}
	for i, d := range s.daemons {
		if d.step != absent {
			try("daemon", i, "is killed", func(s *state) { s.kill(id(i)) })
		}
		switch d.step {
		case lockingSocket:
			try("daemon", i, "times out, and exits", func(s *state) { s.end(id(i), failure) })
		case serving:
			try("daemon", i, "is told to stop", func(s *state) { s.daemons[i].step = closed })
		}
	}
	if s.sockets[s.dir] != nobody {
		try("directory", int(s.dir), "loses its socket", func(s *state) { s.sockets[s.dir] = nobody })
	}
	if s.dir+1 < maxDirs {
		try("directory", int(s.dir), "is deleted", func(s *state) { s.sockets[s.dir], s.dir = nobody, s.dir+1 })
	}
}

func (s *state) kill(victim id) {
	s.killed = true
	s.end(victim, died)
}
