package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"

	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// The kinds of fault that can fail a call.
const (
	killClient   = "kill a client"
	termClient   = "terminate a client"
	killWorker   = "kill a worker"
	killTemplate = "kill a template"
	killBase     = "kill a base"
	stopWorker   = "stop and continue a worker"
	killDaemon   = "kill a daemon"
	turbodKill   = "turbod kill"
)

// A fault is one that landed.
type fault struct {
	kind         string
	victim       int // a pid, or 0
	began, ended time.Time
}

// A blow tries to cause a fault, and reports false if there was nothing to hit.
type blow func() (victim int, landed bool)

// A monkey deals faults from a shuffled deck of all kinds, one for every few calls.
type monkey struct {
	*run
	random  *rand.Rand
	blows   map[string]blow
	nudged  chan struct{}
	ended   atomic.Int64 // calls
	decks   atomic.Int64 // dealt in full
	stopped sync.WaitGroup

	faults []fault
	colds  map[string]int // by reason
	starts int
}

func newMonkey(r *run, random *rand.Rand) *monkey {
	m := &monkey{run: r, random: random, nudged: make(chan struct{}, 1), colds: map[string]int{}}
	m.blows = map[string]blow{
		killClient:   signal(m.aClient, syscall.SIGKILL),
		termClient:   signal(m.aClient, syscall.SIGTERM),
		killWorker:   signal(m.aWorker, syscall.SIGKILL),
		killTemplate: signal(m.aTemplate, syscall.SIGKILL),
		killBase:     signal(m.aBase, syscall.SIGKILL),
		killDaemon:   signal(m.aDaemon, syscall.SIGKILL),

		"stop and continue a client":   m.pause(m.aClient),
		stopWorker:                     m.pause(m.aWorker),
		"stop and continue a template": m.pause(m.aTemplate),
		"stop and continue a daemon":   m.pause(m.aDaemon),

		"delete the socket":            func() (int, bool) { return 0, os.Remove(r.place.Socket()) == nil },
		"delete the runtime directory": m.deleteDirectory,
		"edit the code":                func() (int, bool) { r.edit(); return 0, true },

		"turbod reload": m.command("reload"),
		"turbod stop":   m.command("stop"),
		turbodKill:      m.command("kill"),
	}
	return m
}

func (m *monkey) nudge() {
	m.ended.Add(1)
	select {
	case m.nudged <- struct{}{}:
	default:
	}
}

func (m *monkey) didEverything() bool { return m.decks.Load() > 0 }

// play returns once ctx has ended and all that it stopped runs again.
func (m *monkey) play(ctx context.Context) {
	defer m.stopped.Wait()
	for ; ; m.decks.Add(1) {
		deck := slices.Sorted(maps.Keys(m.blows))
		m.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, kind := range deck {
			// The wait lets faults fall on starts and exits too, when no call ends.
			wait := upTo(m.random, 2*maxTTL)
			for landed := false; !landed; wait /= 2 {
				if !m.awaitTurn(ctx) {
					return
				}
				time.Sleep(wait)
				f := fault{kind: kind, began: time.Now()}
				if f.victim, landed = m.blows[kind](); landed {
					f.ended = time.Now()
					m.faults = append(m.faults, f)
				}
			}
		}
	}
}

func (m *monkey) awaitTurn(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-m.nudged:
			if int(m.ended.Load()) > callsPerFault*len(m.faults) {
				return true
			}
		}
	}
}

func signal(choose func() *os.Process, sig syscall.Signal) blow {
	return func() (int, bool) {
		victim := choose()
		if victim == nil {
			return 0, false
		}
		defer func() { _ = victim.Release() }()
		return victim.Pid, victim.Signal(sig) == nil
	}
}

// pause stops a process for a moment. In a long run, a few pauses outlast a client's timeout.
func (m *monkey) pause(choose func() *os.Process) blow {
	return func() (int, bool) {
		victim := choose()
		if victim == nil || victim.Signal(syscall.SIGSTOP) != nil {
			return 0, false
		}
		length := upTo(m.random, 200*time.Millisecond)
		if m.decks.Load()%30 == 5 {
			length += protocol.Patience
		}
		m.stopped.Go(func() {
			time.Sleep(length)
			_ = victim.Signal(syscall.SIGCONT) // a later fault may have killed it
		})
		return victim.Pid, true
	}
}

func (m *monkey) deleteDirectory() (int, bool) {
	m.readLog()
	_ = os.RemoveAll(m.RuntimeDir) // like rm -rf, it may lose a race with a new daemon
	return 0, true
}

func (m *monkey) command(verb string) blow {
	return func() (int, bool) {
		if len(m.statuses()) == 0 {
			return 0, false
		}
		out := m.Turbod(verb, "--all")
		assert.NotContains(m.t, out.Stderr, "goroutine ")
		return 0, out.Exit == 0 || verb == "kill" // even a kill that failed may have ended calls
	}
}

// readLog counts the log's events and empties it, before a fault deletes it.
func (m *monkey) readLog() {
	for _, path := range []string{m.place.Log() + eventlog.OldSuffix, m.place.Log()} {
		for _, event := range events(path) {
			switch event.Kind {
			case protocol.EventStart:
				m.starts++
			case protocol.EventCold:
				m.colds[m.generalise(event.Reason)]++
			}
		}
		_ = os.Truncate(path, 0)
	}
}

func (m *monkey) String() string {
	kinds := map[string]int{}
	for _, f := range m.faults {
		kinds[f.kind]++
	}
	return fmt.Sprintf("daemon starts in the log: %d\n%s\n%s", m.starts, table("cold calls in the log", m.colds), table("faults", kinds))
}
