//go:build linux

// Package dial connects a client to its collection's daemon, and starts the
// daemon if there is none.
//
// Whoever holds the start lock is the only starter. The daemon inherits the
// lock and releases it once it listens, so the next holder finds a socket.
package dial

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"turbod/protocol"
	"turbod/protocol/room"
	"turbod/protocol/rundir"
	"turbod/protocol/transient"
)

const (
	// StartPatience bounds a daemon's start, from spawn to ready.
	StartPatience = 5 * time.Second

	lockTimeout = 2 * StartPatience
	lastLook    = 100 * time.Millisecond
	maxSpawns   = 3
	homeSize    = 4 << 20 // what a daemon writes for its first modules
)

// Start says whether and how Dial starts a daemon.
type Start struct {
	TTL *time.Duration // the daemon's own; nil if the user has set none
	// Eager starts one even for what may be a session's only call.
	Eager bool
	// Guest means that the caller is one of the many users whom a play may become.
	Guest bool
	// Link, in a container, lends the program.
	Link transient.Link
}

// ErrRetry means that the daemon went away under us and another try may work.
var ErrRetry = errors.New("the daemon went away")

// A Connection is an open socket to a daemon.
type Connection struct {
	*os.File
	starter *os.File // keeps a daemon that we started from idling out; may be nil
}

// Answered tells a daemon that we started that it need not wait for us any more.
func (c *Connection) Answered() { _ = c.starter.Close() } // it may be nil, or closed

// Close ends the connection.
func (c *Connection) Close() error {
	c.Answered()
	return c.File.Close()
}

// Shared connects to the daemon that systemd or "turbod serve" offers to every session. It
// returns nil and no error if there is none.
func Shared(place rundir.Place) (*Connection, error) {
	if place.Session = ""; rundir.Check(place.Dir, os.Geteuid()) != nil {
		return nil, nil // Dial makes it, or explains
	}
	c, err := connect(place, nil)
	if rundir.Absent(err) {
		return nil, nil
	}
	return c, err
}

// Dial connects to place's daemon, which it starts if there is room for one.
func Dial(place rundir.Place, how Start) (*Connection, error) {
	if err := rundir.Ensure(place.Dir); err != nil {
		return nil, protocol.Coded(protocol.CodeRuntimeDir, retryIfMissing(err))
	}
	if c, err := connect(place, nil); !rundir.Absent(err) {
		return c, err
	}
	if err := cmp.Or(room.MayGrow(), room.MayWrite(place.Dir, homeSize)); err != nil {
		return nil, err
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
	starter, err := start(place, how, lock)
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

// start spawns the daemon, unless that failed a moment ago or would not pay.
func start(place rundir.Place, how Start, lock *os.File) (*os.File, error) {
	turbod, err := findDaemon(how.Link)
	if err != nil {
		return nil, protocol.Coded(protocol.CodeNotInstalled, err)
	}
	defer turbod.close()
	earlier, now := readHistory(lock), attempt{Session: place.Session, At: time.Now()}
	if err := earlier.recentFailure(place.Session, turbod.name); err != nil {
		return nil, err
	}
	earlier.note(lock, now)
	if err := earlier.tooSoon(place.Session, how.Guest); err != nil && !how.Eager {
		return nil, err
	}
	var starter *os.File
	for range maxSpawns {
		if starter, err = spawn(turbod, place, how.TTL, lock); !errors.Is(err, errSilent) {
			break
		}
	}
	if err == nil || errors.Is(err, ErrRetry) {
		return starter, err
	}
	err = fmt.Errorf("the daemon did not start: %w", err)
	now.At, now.Daemon, now.Failure = time.Now(), turbod.name, err.Error()
	earlier.note(lock, now)
	return nil, err
}
