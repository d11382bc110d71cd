package pool

import "time"

const (
	answerTimeout = 10 * time.Second // for a fork, or a worker's preparation
	retireTimeout = 2 * time.Second  // for a logout, while the daemon lives on

	defaultMaxMemory = 1 << 30 // TURBO_MAX_MEMORY when it is not set
	maxCopies        = 64      // virtualenvs whose original Python is remembered
)
