package policy

import "time"

// Bounds on what is kept while no call needs it, beside TURBO_MAX_MEMORY. The least recently used goes first.
var maxZygotes = [...]int{Base: 8, Core: 8, Libraries: 12, Template: 96}

const (
	maxVariants   = 8 // templates of one code, for surroundings that disagree
	maxSpares     = 2 // each has its own copy of the pages that a call writes to
	sparePatience = 8 // calls that pass a spare by before another may take its place
	maxResidents  = 128
	maxLessons    = 512 // codes, and interpreters, of which something is remembered
)

// See tenure.go.
const (
	tenureFactor = 4
	maxTrialUses = 5
	returnUses   = 3
	minCost      = 20 * time.Millisecond
)

// A resident worker also retires at TURBO_SESSION_MAX_AGE.
const (
	maxResidentCalls  = 1000
	maxResidentGrowth = 256 << 20 // bytes above its size after its first call
)

const (
	// spareDelay keeps the making of a spare worker off the cores while the last worker exits and
	// Ansible takes its result. Nothing waits for it: a call that finds no spare forks its own.
	spareDelay = 10 * time.Millisecond
	// auditDelay gathers the calls that end close together into one measurement of memory.
	auditDelay = 300 * time.Millisecond
	// warmUpTimeout ends a warm-up for which no call waits. While one does, it may take as long as it would cold.
	warmUpTimeout = 2 * time.Minute
	// strangerTimeout ends the wait for a warm-up in other surroundings, which may turn out not to serve.
	strangerTimeout = 5 * time.Second
	// failureAge is how long a failed start or warm-up is not tried again.
	failureAge = 10 * time.Second

	maxLosses   = 4  // processes lost while one call is prepared
	maxAttempts = 12 // with those that were spoiled or outdated
	maxSkips    = 8  // guesses that may spoil a template's successor
)
