// Package daemon serves one collection's calls until it has been idle for its TTL.
//
// Each connection is one call. It is checked (request.go), waits its turn (package queue), has its
// code stored (package store), gets a warm Python (package pool), and runs once the client commits
// (call.go). A second socket answers the ops commands (status.go).
//
//	starting ──▶ serving ──▶ draining ──▶ gone
//
// A serving daemon holds the collection's socket lock. It drains on its
// deadline, on request, when its login ends or room runs short, or when its files
// or its binary are replaced: it gives up the socket at once, so that a successor
// can start, and finishes the calls that were committed.
// From their end it is gone within a second.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool"
	"turbod/daemon/queue"
	"turbod/daemon/store"
	"turbod/daemon/systemd"
	"turbod/ops/home"
	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/eventlog"
	"turbod/protocol/inherit"
	"turbod/protocol/listen"
	"turbod/protocol/room"
	"turbod/protocol/rundir"
	"turbod/reaper"
)

// Config is how a daemon was started.
type Config struct {
	Place rundir.Place
	TTL   time.Duration // for calls that carry none, and before the first
	// TTLIsSet means that the user chose TTL, so that no run may hold the daemon beyond it.
	TTLIsSet bool
	// Spawned means that a client started us and handed us dial's two descriptors.
	Spawned bool
	// Activated, if set, is a listening socket that systemd owns. We never unlink it.
	Activated *os.File
	// Ignored, if set, is a bad setting that the daemon starts without, for its log.
	Ignored error
}

const ownUmask = 0o077

type daemon struct {
	Config
	privileges inherit.Privileges
	replaced   func() bool // its binary
	journal    *journal
	socket     *socket
	home       *home.Home
	ops        net.Listener
	store      *store.Store
	pool       *pool.Pool
	queue      *queue.Queue
	idle       *reaper.Idle
	calls      *callList
	runs       *runs

	// serving ends, with the reason as its cause, when the daemon starts to drain.
	serving     context.Context
	stopServing context.CancelCauseFunc
	// socketClosed is closed just after that, once a successor can start.
	socketClosed chan struct{}

	connections atomic.Int64
	inFlight    atomic.Int64
}

// Serve runs a daemon to its end. It returns an error only if it could not start.
func Serve(config Config) error {
	dial.HideDescriptors()
	room.StaySmall()
	unix.Umask(ownUmask) // whatever the starter's; each call brings its own
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGPIPE)

	d := &daemon{Config: config, queue: queue.New(maxQueued), calls: newCallList(), socketClosed: make(chan struct{})}
	d.serving, d.stopServing = context.WithCancelCause(context.Background())
	d.runs = &runs{ttl: config.TTL, drain: d.drain, byName: map[string]*run{}}
	d.journal = &journal{path: config.Place.Log(), console: !config.Spawned, serving: d.serving, runs: d.runs, counts: map[string]uint64{}}
	starter := newStarter(config)
	if err := d.open(); err != nil {
		starter.fail(err)
		return err
	}
	var starting *reaper.Hold
	d.idle, starting = reaper.NewIdle(config.TTL)
	d.runs.idle = d.idle
	go reaper.LastResort(d.idle.Drained())
	d.journal.record(protocol.EventStart, "", fmt.Sprintf("%s; build %s, TTL %s", starter.reason, protocol.Build(), config.TTL))
	if config.Ignored != nil {
		d.journal.record(protocol.EventError, "", "ignoring a setting: "+config.Ignored.Error())
	}
	systemd.Ready("Serving " + d.Place.Collection)

	var loops sync.WaitGroup
	loops.Go(func() { systemd.Watchdog(d.idle.Drained(), d.statusLine) })
	loops.Go(func() { d.accept(d.socket.listener, false, d.serveCall) })
	loops.Go(func() { d.accept(d.ops, true, d.serveOps) })
	loops.Go(d.watchPlace)
	loops.Go(d.watchRoom)
	loops.Go(d.watchLogin)
	loops.Go(d.shedWhenStale)
	loops.Go(func() { d.handleSignals(signals) })
	loops.Go(func() {
		defer starting.Release()
		starter.ready(d.serving)
	})

	<-d.idle.Closed()
	d.stopServing(errors.New("idle for its TTL")) // unless drain gave a reason first
	reason := context.Cause(d.serving).Error()
	d.socket.close()
	close(d.socketClosed)
	if d.calls.count() > 0 {
		d.journal.record(protocol.EventDrain, "", reason)
		systemd.Status("Draining: " + reason)
	}
	if d.Activated != nil {
		d.coverDrain()
	}

	<-d.idle.Drained()
	systemd.Stopping("Exiting: " + reason) // not sooner, or the stop timeout would cut long calls short
	d.store.Close()                        // first, in case a slow logout leaves the exit to the last resort
	d.pool.Close()
	d.journal.record(protocol.EventExit, "", reason)
	_ = d.ops.Close()
	if err := home.Remove(d.home.Dir); err != nil {
		d.journal.record(protocol.EventError, "", "clean up: "+err.Error())
	}
	loops.Wait()
	return nil
}

// open takes the socket lock and makes everything that serving needs.
func (d *daemon) open() (err error) {
	if err := rundir.Ensure(d.Place.Dir); err != nil {
		return err
	}
	defer func() {
		if err == nil {
			return
		}
		d.journal.record(protocol.EventError, "", "cannot start: "+err.Error())
		if d.socket != nil { // first, because the removal needs a descriptor
			d.socket.close()
		}
		if d.home != nil {
			_ = home.Remove(d.home.Dir)
		}
	}()
	d.privileges, d.replaced = inherit.Look(0).Privileges(), watchBinary()
	self, err := reaper.Look(os.Getpid())
	if err != nil {
		return err
	}
	if d.socket, err = lockSocket(d.Place, d.Activated); err != nil {
		return err
	}
	for _, dead := range d.socket.sweep() {
		eventlog.Append(d.Place.Log(), eventlog.ExitOf(dead.Process.PID, "found dead by its successor: it was killed or it crashed"))
	}
	if err := room.MayWrite(d.Place.Dir, 0); err != nil {
		return err
	}
	d.home, err = home.Create(d.Place, home.Record{
		Collection: d.Place.Collection, Session: d.Place.Session, Process: self.ProcessID, Started: time.Now(), Socket: d.Place.Socket(),
		Build: protocol.Build(), Activated: d.Activated != nil, TTL: d.TTL.Seconds(),
	})
	if err != nil {
		return err
	}
	if d.ops, err = listen.On(rundir.Listen(d.home.OpsSocket())); err != nil {
		return err
	}
	if d.store, err = store.New(d.home.Dir); err != nil {
		return err
	}
	if d.pool, err = pool.Open(d.home.Dir, d.journal.add); err != nil {
		return err
	}
	return d.socket.listen()
}

// drain stops admitting calls. The first reason given is the one that counts.
func (d *daemon) drain(reason string) {
	d.stopServing(errors.New(reason))
	d.idle.Close()
}

func (d *daemon) reload(reason string) {
	d.pool.Reload()
	d.journal.record(protocol.EventReload, "", reason)
}

func (d *daemon) handleSignals(signals <-chan os.Signal) {
	for asked := false; ; {
		select {
		case <-d.idle.Drained():
			return
		case sig := <-signals:
			name := unix.SignalName(sig.(unix.Signal))
			switch {
			case sig == unix.SIGPIPE: // a closed console must not end us
			case sig == unix.SIGHUP:
				d.reload("got " + name)
			case sig == unix.SIGINT && asked: // someone at a terminal insists
				d.calls.cancelAll(errors.New("the daemon was interrupted twice"))
			default:
				asked = true
				d.drain("got " + name)
			}
		}
	}
}
