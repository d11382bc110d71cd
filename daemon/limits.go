package daemon

import "time"

// Limits on what clients can make a daemon hold. docs/security.md lists them for users.
const (
	maxConnections = 2048
	maxQueued      = 1024
	maxInFlight    = 1 << 30 // bytes of requests, over all connections
	smallFrame     = 1024    // bytes that any connection may send
	maxModules     = 512     // that get statistics of their own
	maxEvents      = 100     // kept for inspect
	maxRuns        = 256     // that hold the daemon or get its events
)

const (
	// requestTimeout is how long a connection may take to send its request.
	requestTimeout = 30 * time.Second
	// lockTimeout is the wait for a predecessor to release the socket lock.
	// It is well under the time that a starting client gives us.
	lockTimeout = 2 * time.Second
	// starterTimeout is how long the client that started us may take to send its call.
	starterTimeout = 10 * time.Second
	// activationGrace is the same for a client that systemd has queued, which we cannot watch.
	activationGrace = 500 * time.Millisecond
	// pollInterval paces the watch on our files when there is no inotify.
	pollInterval = 250 * time.Millisecond
	// runIdleTimeout is how long a live run holds the daemon after its last call.
	runIdleTimeout = 10 * time.Minute
	// A daemon looks at the free memory in time to see the fastest allocation reach lastMemory.
	fastestAllocation = 2 << 30 // bytes a second
	lastMemory        = 128 << 20
	minRoomInterval   = 25 * time.Millisecond
	maxRoomInterval   = 10 * time.Second
	// otherBuildStay spares the calls of a half-finished upgrade a new daemon each.
	otherBuildStay = 2 * time.Second
	// trimDelay is the quiet after which memory goes back to the system.
	trimDelay = time.Second
)
