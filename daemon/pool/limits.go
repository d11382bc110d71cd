package pool

import "time"

// Bounds on what is kept while no call needs it. The least recently used goes first.
const (
	maxBases     = 8
	maxTemplates = 48 // over all bases
	maxResidents = 64 // idle ones, for each base
)

// A resident worker also retires at TURBO_SESSION_MAX_AGE.
const (
	maxResidentCalls  = 1000
	maxResidentGrowth = 256 << 20 // bytes above its size after its first call
)

// spareDelay keeps the making of a spare worker off the cores while the last worker exits and
// Ansible takes its result. Nothing waits for it: a call that finds no spare forks its own.
const spareDelay = 10 * time.Millisecond

const (
	answerPatience = 10 * time.Second // for a fork, or a worker's preparation
	warmPatience   = 2 * time.Minute  // for Python's start, or a warm-up
	retirePatience = 2 * time.Second  // for a logout, while the daemon lives on
	failureAge     = 10 * time.Second // how long a failed start or warm-up is not tried again

	maxAttempts = 4 // processes lost while one call is prepared
	maxSkips    = 8 // imports left out of one warm-up
)
