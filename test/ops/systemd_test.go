package ops

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const serveDemo = "--collection acme.demo"

func TestActivationsLoseNoCall(t *testing.T) {
	t.Parallel()
	raceActivations(t, 2, 5)
}

// raceActivations takes each of several sockets through cycles of activation and idle exit.
func raceActivations(t *testing.T, sockets, cycles int) {
	var all sync.WaitGroup
	for seed := range sockets {
		all.Go(func() {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { raceExits(t, cycles, rand.New(rand.NewPCG(uint64(seed), 0))) })
		})
	}
	all.Wait()
}

func raceExits(t *testing.T, cycles int, random *rand.Rand) {
	const ttl = 600 * time.Millisecond // longer than a new daemon stays in any case
	s := newSandbox(t)
	s.Setenv("TURBO_TTL", ttl.String())
	m := startManager(t, s, serveDemo)
	socket, err := os.Stat(m.socket)
	require.NoError(t, err)

	// The pause homes in on the one at which half the calls miss the daemon.
	var want strings.Builder
	for id, pause := 0, ttl; m.starts() < cycles; id++ {
		before := m.starts()
		out := startProbe(t, s, map[string]string{"mark": "runs", "id": fmt.Sprint(id)}).Wait()
		require.Zero(t, out.Exit, out)
		fmt.Fprintln(&want, id)
		if step := time.Duration(random.Int64N(int64(4 * time.Millisecond))); m.starts() > before {
			pause -= step
		} else {
			pause += step
		}
		time.Sleep(pause)
	}
	s.WaitFor("the last idle exit", func() bool { return len(m.ended()) == m.starts() })
	assert.Equal(t, want.String(), s.Read("runs"))
	for _, exit := range m.ended() {
		assert.Zero(t, exit.Exit, exit)
		assert.Contains(t, exit.Stderr, "exit: idle for its TTL")
	}
	after, err := os.Stat(m.socket)
	require.NoError(t, err)
	assert.True(t, os.SameFile(socket, after))
	assert.NotContains(t, s.Turbod("logs", "acme.demo").Stdout, "a client needed it")
}

func TestAnActivatedDaemonTellsItsState(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	m := startManager(t, s, serveDemo, "WATCHDOG_USEC=300000")

	// Only a call starts it, and no other daemon can take its socket.
	for _, command := range []string{"list", "inspect acme.demo", "stop acme.demo", "kill acme.demo", "reload acme.demo", "logs acme.demo", "doctor"} {
		s.Turbod(strings.Fields(command)...)
	}
	assert.Contains(t, s.Turbod("serve", "--collection", "acme.demo").Stderr, "another daemon serves this collection")
	assert.Zero(t, m.starts())

	long := startProbe(t, s, map[string]string{"hold": "long"})
	s.WaitFor("the call", func() bool { return s.Read("long.pid") != "" })
	files, _ := filepath.Glob("/proc/" + strings.TrimSpace(s.Read("long.pid")) + "/fd/*")
	require.NotEmpty(t, files)
	listening, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", s.List()[0].PID))
	require.Contains(t, listening, "socket:")
	for _, file := range files {
		target, _ := os.Readlink(file)
		assert.NotEqual(t, listening, target, "the module holds systemd's socket")
	}
	s.WaitFor("the watchdog", func() bool {
		return strings.Contains(m.heard(), "WATCHDOG=1\nSTATUS=Serving acme.demo; calls so far: 1")
	})

	// While it drains no successor can start, so a new call is told at once.
	require.Zero(t, s.Turbod("stop", "acme.demo", "--no-wait").Exit)
	assert.Contains(t, startProbe(t, s, nil).Wait().Stdout, "systemd starts the next only after its exit")
	assert.NotContains(t, m.heard(), "STOPPING")
	require.NoError(t, release(s.Path("long")))
	out := long.Wait()
	assert.Contains(t, out.Stdout, "TURBO_STRICT")
	assert.NotRegexp(t, "LISTEN_|NOTIFY_SOCKET|WATCHDOG", out.Stdout)
	s.WaitFor("the exit", func() bool { return len(m.ended()) == 1 && strings.Contains(m.heard(), "STOPPING") })
	assert.Regexp(t, `(?s)^READY=1\n.*STATUS=Draining: turbod stop was run.*STOPPING=1`, m.heard())
	assert.Zero(t, m.ended()[0].Exit)
}

func TestAnAutoStartedDaemonGivesWay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	long := startProbe(t, s, map[string]string{"hold": "long"})
	s.WaitFor("the call", func() bool { return s.Read("long.pid") != "" })
	m := startManager(t, s, serveDemo)
	probeSucceeds(t, s)
	list := s.List()
	require.Len(t, list, 2)
	assert.Equal(t, "draining", list[0].State)
	assert.Equal(t, 1, list[1].Calls)
	require.NoError(t, release(s.Path("long")))
	assert.Zero(t, long.Wait().Exit)

	// Neither the old daemon's exit nor kill removes systemd's socket.
	require.Zero(t, s.Turbod("kill", "--all").Exit)
	probeSucceeds(t, s)
	assert.Equal(t, 2, m.starts())
}

func TestABadSettingIsLoggedAndIgnored(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	startManager(t, s, serveDemo+" --ttl later", "TURBO_TTL=soon")
	probeSucceeds(t, s)
	assert.Equal(t, 15.0, s.List()[0].TTLSeconds)
	assert.Contains(t, s.Turbod("logs", "acme.demo").Stdout, "ignoring a setting: TURBO_TTL is not valid")
}

// systemd fails a socket at 20 activations in 2 s, which is what a daemon that
// exits and leaves the connection waiting brings about.
func TestADaemonThatCannotStartAnswers(t *testing.T) {
	t.Parallel()
	for args, reason := range map[string]string{
		"--collection nodot":      "is not a collection name",
		"--collection acme.other": "ListenStream and TURBO_RUNTIME_DIR must agree",
		serveDemo + " --tll 5":    "unknown flag",
		serveDemo + " 5":          "unknown command",
		"":                        "required flag",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			m := startManager(t, s, args)
			began := time.Now()
			for range 5 {
				assert.Contains(t, startProbe(t, s, nil).Wait().Stdout, reason)
			}
			s.WaitFor("the exit", func() bool { return len(m.ended()) == m.starts() })
			assert.LessOrEqual(t, float64(m.starts()), time.Since(began).Seconds())
			assert.Contains(t, m.ended()[0].Stderr, reason)
		})
	}
}
