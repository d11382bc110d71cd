package model

import (
	"cmp"
	"slices"
)

const (
	maxClients = 3
	maxDaemons = 6 // alive at once; the search fails if it needs more
	maxDirs    = 3 // the runtime directory, and those made after it is deleted
)

// A world is what one search explores.
type world struct {
	clients int
	faults  uint8 // in one run, at most
	// inRun says that the clients belong to an Ansible run, which holds the daemons that it uses.
	inRun bool

	// Planted mistakes, which the search must find.
	noLocks   bool // taking either lock always succeeds
	oldExit   bool // as in turbo mode: unlink the socket by name, and never exit if that fails
	resend    bool // a client starts over when it loses the daemon after its commit
	noLease   bool // a call's end does not renew the run's lease
	lateLease bool // it does so even after the run has ended
}

// An id is a daemon's place in state.daemons.
type id uint8

const (
	nobody id = 0
	stale  id = 255 // as a socket file's owner: its listener has closed
)

type state struct {
	clients  [maxClients]client
	daemons  [1 + maxDaemons]daemon
	sockets  [maxDirs]id // who bound the socket file in each directory
	dir      uint8       // the directory that the path names now
	faults   uint8       // so far
	killed   bool        // some daemon had no chance to clean up
	robbed   bool        // some daemon unlinked the socket of another that was accepting
	runLives bool
	deserted bool // some daemon reached its deadline although a live run had used it
}

type clientStep uint8

const (
	unused clientStep = iota
	connecting
	openingStartLock
	lockingStart
	reconnecting
	spawning
	awaitingReady
	connectingToChild
	asking
	committed
	// The rest are ends.
	ranWarm
	ranCold
	outcomeUnknown
	crashed
)

// A link is how far a connection has come, as the daemon sees it.
type link uint8

const (
	unlinked link = iota
	pending       // in the backlog, or accepted and not yet admitted
	admitted      // from here to running, it has a hold
	offered
	commitSent
	running
	answered // the result is on its way
	broken   // EOF, a reset, or a decline that says to retry
)

// A word is what a daemon told its starter.
type word uint8

const (
	silence word = iota
	ready
	again
	failure
	died
)

type client struct {
	step  clientStep
	dir   uint8 // where it opened the start lock
	child id    // the daemon whose readiness socket it holds
	word  word
	peer  id
	link  link
	runs  uint8 // of its module
}

func (c *client) ended() bool     { return c.step >= ranWarm }
func (c *client) holdsLock() bool { return c.step >= reconnecting && c.step <= connectingToChild }

type daemonStep uint8

const (
	absent daemonStep = iota
	probing
	openingDir
	lockingSocket
	verifyingLock // from here to releasing, it has the socket lock
	reprobing
	clearing
	binding
	listening
	noting // from here to releasing, a connect succeeds
	announcing
	serving
	closed
	unlinking
	releasing
	draining
	stuck
)

type daemon struct {
	step     daemonStep
	startDir uint8 // where its inherited start lock is
	dir      uint8 // where its socket lock is
	lease    lease
	used     bool // a call has ended
}

// A lease is a run's hold on a daemon.
type lease uint8

const (
	noRun  lease = iota
	joined       // the daemon has connected to the run
	inForce
	lapsed   // the daemon has seen that connection end
	orphaned // in force, with nothing left to end it
)

func (d daemon) holdsStartLock() bool  { return d.step >= probing && d.step <= announcing }
func (d daemon) holdsSocketLock() bool { return d.step >= verifyingLock && d.step <= releasing }
func (d daemon) listens() bool         { return d.step >= noting && d.step <= releasing }
func (d daemon) accepts() bool         { return d.step == announcing || d.step == serving }

// listener returns the daemon that a connect would reach.
func (s *state) listener() id {
	if owner := s.sockets[s.dir]; owner != stale && s.daemons[owner].listens() {
		return owner
	}
	return nobody
}

// bound reports whether a living daemon has the socket file in dir, listening or not.
func (s *state) bound(dir uint8) bool { return s.sockets[dir] != nobody && s.sockets[dir] != stale }

// sorted merges states that differ only in which client is which.
func (s state) sorted() state {
	slices.SortFunc(s.clients[:], func(a, b client) int { return cmp.Compare(b.rank(), a.rank()) })
	return s
}

func (c client) rank() uint64 {
	return uint64(c.step)<<48 | uint64(c.dir)<<40 | uint64(c.child)<<32 | uint64(c.word)<<24 |
		uint64(c.peer)<<16 | uint64(c.link)<<8 | uint64(c.runs)
}

// A move is one step by one actor.
type move struct {
	actor string
	index int
	what  string
	to    state
}
