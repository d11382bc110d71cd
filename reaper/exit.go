package reaper

import (
	"os"
	"time"
)

// The second between a daemon's last call and its exit.
const (
	// Grace is how long workers get to log out before they are killed.
	Grace = 500 * time.Millisecond
	// KillWait is how long killed workers get to disappear.
	KillWait = 250 * time.Millisecond

	lastResort = 900 * time.Millisecond
)

// LastResort ends the process shortly after drained closes, whatever its
// clean-up is stuck in. The workers' lifelines close with it, which kills them.
func LastResort(drained <-chan struct{}) {
	<-drained
	time.Sleep(lastResort)
	os.Exit(0)
}
