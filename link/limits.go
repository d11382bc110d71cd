package link

import "time"

const (
	// DefaultIdleTimeout is how long an unused link stays open. It is Ansible's ControlPersist.
	DefaultIdleTimeout = time.Minute
	// minIdleTimeout lets even the shortest TTL span the gap between two tasks.
	minIdleTimeout = time.Second

	// startTimeout bounds each step of opening a link, a login script included.
	startTimeout = 30 * time.Second
	// maxStarts is how often opening may break off before the host is left to the builtin plugin.
	maxStarts = 3
	// maxNoise is what a login script may print before the agent starts.
	maxNoise = 1 << 20

	// pingAfter is the silence after which a link is tried before it is trusted with a command.
	// The host may have restarted meanwhile, and ssh would then simply have connected again.
	pingAfter = 5 * time.Second
	// An agent that is busy and silent is given up only when its host has answered maxHostChecks
	// other sessions, hostCheckInterval apart. A host that is slow or gone is left to ssh.
	hostCheckInterval = 3 * time.Second
	maxHostChecks     = 3

	// closeTimeout bounds the wait, at the end of a run, for temporary directories to be removed.
	closeTimeout = 2 * time.Second

	// leaveTimeout bounds the wait for an agent to stop its daemons and exit.
	leaveTimeout = 6 * time.Second
	// lingerAfter is when a helper that still serves tasks stops keeping the end of its run waiting.
	lingerAfter = 300 * time.Millisecond

	sentinelTimeout = time.Second
	// clockGrain is how long after a change to a file another may still leave the same time on it.
	clockGrain = time.Second

	// A link takes two descriptors, and its task another.
	descriptorsPerLink  = 3
	reservedDescriptors = 128

	maxReason       = 400 // bytes of a host's own words
	notesPerRequest = 32  // so that an agent cannot fill the report
	maxParents      = 8
)
