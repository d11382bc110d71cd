// Package dial connects a client to its collection's daemon, and starts the
// daemon if there is none.
//
// Whoever holds the start lock is the only starter. The daemon inherits the
// lock and releases it once it listens, so the next holder finds a socket.
package dial

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

const (
	// StartPatience bounds a daemon's start, from spawn to ready.
	StartPatience = 5 * time.Second

	lockTimeout = 2 * StartPatience
	failureAge  = 5 * time.Second // how long a failed start stops others from trying
	lastLook    = 100 * time.Millisecond
	maxSpawns   = 3
)

// NoTTL, as Dial's ttl, says that the user has set none.
const NoTTL time.Duration = -1

// ErrRetry means that the daemon went away under us and another try may work.
var ErrRetry = errors.New("the daemon went away")

// A Connection is an open socket to a daemon.
type Connection struct {
	*os.File
	starter *os.File // keeps a daemon that we started from idling out; may be nil
}

// Answered tells a daemon that we started that it need not wait for us any more.
func (c *Connection) Answered() {
	if c.starter != nil {
		_ = c.starter.Close()
		c.starter = nil
	}
}

// Close ends the connection.
func (c *Connection) Close() error {
	c.Answered()
	return c.File.Close()
}

// Dial connects to place's daemon. One that it has to start gets ttl as its own.
func Dial(place rundir.Place, ttl time.Duration) (*Connection, error) {
	if err := rundir.Ensure(place.Dir); err != nil {
		return nil, protocol.Coded(protocol.CodeRuntimeDir, retryIfMissing(err))
	}
	if c, err := connect(place, nil); !rundir.Absent(err) {
		return c, err
	}
	lock, err := rundir.Lock(place.StartLock(), lockTimeout)
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	// Even without the lock: its holder may be stopped while its daemon listens.
	if c, err := connect(place, nil); !rundir.Absent(err) {
		return c, err
	}
	if err != nil {
		return nil, protocol.Coded(protocol.CodeRuntimeDir, retryIfMissing(err))
	}
	starter, err := start(place, ttl, lock)
	if err != nil {
		return nil, protocol.Coded(protocol.CodeDaemonStart, err)
	}
	c, err := connect(place, starter)
	if err != nil {
		_ = starter.Close()
	}
	if rundir.Absent(err) {
		err = fmt.Errorf("%w: %w", ErrRetry, err)
	}
	return c, err
}

func connect(place rundir.Place, starter *os.File) (*Connection, error) {
	f, err := rundir.Connect(place.Socket(), os.Geteuid(), protocol.Patience)
	if err != nil {
		return nil, err
	}
	return &Connection{File: f, starter: starter}, nil
}

// retryIfMissing covers a runtime directory that is deleted as we use it.
func retryIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", ErrRetry, err)
	}
	return err
}

// start spawns the daemon unless that failed a moment ago. The start lock's
// file remembers a failure, so that a broken daemon costs one try in a while
// and not one for every task.
func start(place rundir.Place, ttl time.Duration, lock *os.File) (*os.File, error) {
	turbod, err := findDaemon()
	if err != nil {
		return nil, protocol.Coded(protocol.CodeNotInstalled, err)
	}
	if info, err := lock.Stat(); err == nil && info.Size() > 0 && time.Since(info.ModTime()).Abs() < failureAge {
		note, _ := io.ReadAll(lock)
		if reason, ok := strings.CutPrefix(string(note), turbod+"\n"); ok {
			return nil, errors.New(reason)
		}
	}
	var starter *os.File
	for range maxSpawns {
		if starter, err = spawn(turbod, place, ttl, lock); !errors.Is(err, errSilent) {
			break
		}
	}
	if err == nil || errors.Is(err, ErrRetry) {
		return starter, err
	}
	err = fmt.Errorf("the daemon did not start: %w", err)
	if lock.Truncate(0) == nil {
		_, _ = lock.WriteAt([]byte(turbod+"\n"+err.Error()), 0)
	}
	return nil, err
}
