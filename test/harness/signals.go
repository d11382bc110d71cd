package harness

import (
	"os"
	"os/signal"
	"syscall"
)

// Under nohup, or as a shell's background job, the programs under test would inherit ignored signals.
func init() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
