package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/dial"
	"turbod/protocol/rundir"
)

// A starter is whoever started this daemon. The daemon stays for its first call, however short the TTL.
type starter struct {
	reason string
	grace  time.Duration
	client *os.File // the readiness socket; nil unless a client spawned us
}

func newStarter(config Config) starter {
	switch {
	case config.Spawned:
		return starter{reason: "a client needed it", grace: starterTimeout, client: os.NewFile(dial.ReadyFD, "readiness")}
	case config.Activated != nil:
		return starter{reason: "systemd activated it", grace: activationGrace}
	}
	return starter{reason: "turbod serve was run"}
}

// ready reports that we listen, and returns when the starter has had its chance.
func (s starter) ready(serving context.Context) {
	ctx, cancel := context.WithTimeout(serving, s.grace)
	defer cancel()
	if s.client != nil {
		s.tell(dial.Ready)
		defer func() { _ = s.client.Close() }()
		go func() {
			defer cancel()
			_, _ = s.client.Read(make([]byte, 1)) // until the client closes its end
		}()
	}
	<-ctx.Done()
}

func (s starter) fail(err error) {
	switch {
	case s.client == nil:
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.EADDRINUSE), errors.Is(err, ErrRunning) && !errors.Is(err, rundir.ErrLocked):
		s.tell(dial.Again) // the directory was deleted under us, or someone listens after all
	default:
		s.tell(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
}

func (s starter) tell(line string) {
	_, _ = s.client.WriteString(line + "\n") // a client that has gone needs no answer
	_ = unix.Close(dial.StartLockFD)
}
