package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol/rundir"
	"turbod/test/harness"
)

const (
	clients       = 50
	defaultCalls  = 700
	callsPerFault = 20
	maxTTL        = 20 * time.Millisecond
)

type run struct {
	*harness.Sandbox
	t     *testing.T
	place rundir.Place

	code    atomic.Pointer[code]
	clients sync.Map // the pids of those that run
	calls   []*call  // by id
}

func init() { harness.UseRaceBuild() }

func TestChaos(t *testing.T) {
	t.Parallel()
	seed, size := setting(t, "CHAOS_SEED", rand.Uint64N(1e9)), int(setting(t, "CHAOS_CALLS", defaultCalls))
	t.Logf("CHAOS_SEED=%d CHAOS_CALLS=%d", seed, size)
	r := &run{Sandbox: harness.NewSandbox(t), t: t}
	// A name of its own tells its sockets from those of other tests.
	r.place = r.Place(fmt.Sprintf("chaos.run%d", os.Getpid()))
	r.code.Store(&code{})
	r.edit()
	harness.Bin(t)

	began := time.Now()
	monkey := newMonkey(r, rand.New(rand.NewPCG(seed, 1)))
	ctx, calm := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer calm()
	background.Go(func() { monkey.play(ctx) })
	var looks int
	background.Go(func() { looks = r.watchListeners(ctx) })

	plan := rand.New(rand.NewPCG(seed, 2))
	for !t.Failed() && (len(r.calls) < size || !monkey.didEverything()) {
		require.Less(t, len(r.calls), size+10*defaultCalls, "some kind of fault never finds a victim")
		r.wave(plan, monkey)
	}
	calm()
	background.Wait()
	elapsed := time.Since(began)

	r.checkNothingIsLeft(plan)
	figures := r.judge(monkey.faults)
	monkey.readLog()
	t.Logf("%d calls in %s\n%s\n%s\nlooks at a listening socket: %d", len(r.calls), elapsed.Round(time.Second), figures, monkey, looks)
	assert.Greater(t, figures.warm(), len(r.calls)/2, "most calls must run warm")
	assert.Positive(t, figures.reused, "resident workers must serve more than one call")
	assert.Greater(t, len(figures.daemons), len(r.calls)/200, "the run must see many daemons")
	assert.Positive(t, looks)
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	require.NoError(t, err, name)
	return value
}

// wave makes a crowd of calls, which meet in one daemon or race to start it, and then a few in a
// row, each of which arrives about when the daemon's deadline passes.
func (r *run) wave(plan *rand.Rand, monkey *monkey) {
	r.spread(clients, clients+plan.IntN(3*clients), monkey, func() *call { return r.plan(plan) })
	r.spread(1, 1+plan.IntN(5), monkey, func() *call {
		c := r.plan(plan)
		c.delay = upTo(plan, maxTTL)
		return c
	})
}

func (r *run) spread(width, count int, monkey *monkey, next func() *call) {
	todo := make(chan *call, count)
	for range count {
		todo <- next()
	}
	close(todo)
	var all sync.WaitGroup
	for range width {
		all.Go(func() {
			for c := range todo {
				time.Sleep(c.delay)
				r.perform(c)
				monkey.nudge()
			}
		})
	}
	all.Wait()
}

func (r *run) plan(plan *rand.Rand) *call {
	c := &call{
		id: len(r.calls), mode: []string{"fork", "resident"}[plan.IntN(2)], fromFile: plan.IntN(2) == 0,
		ttl: time.Millisecond + upTo(plan, maxTTL), linger: upTo(plan, 20*time.Millisecond),
	}
	r.calls = append(r.calls, c)
	return c
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// checkNothingIsLeft lets every process end by itself. A killed daemon's files stay until the
// next one starts, so it makes one more call before it looks at the directory.
func (r *run) checkNothingIsLeft(plan *rand.Rand) {
	r.WaitGone()
	r.WaitFor("a warm call after the last fault", func() bool {
		c := r.plan(plan)
		r.perform(c)
		answer, ok := c.answer()
		return ok && answer.PID != c.client
	})
	r.WaitGone()
	left, err := filepath.Glob(r.RuntimeDir + "/*")
	require.NoError(r.t, err)
	assert.Subset(r.t, []string{r.place.StartLock(), r.place.SocketLock(), r.place.Log(), r.place.Log() + ".1"}, left)
}
