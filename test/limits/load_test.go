package limits

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
)

// The documented values, which the daemon keeps to itself.
const (
	maxConnections = 2048
	maxQueued      = 1024
	maxInFlight    = 1 << 30
	maxEvents      = 100
)

func (b *box) inspect() (status protocol.Status) {
	out := b.Turbod("inspect", b.place.Collection, "--json")
	require.NoError(b.t, json.Unmarshal([]byte(out.Stdout), &status), "%v", out)
	return status
}

func descriptors(t testing.TB, pid int) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	require.NoError(t, err)
	return len(entries)
}

// declines waits until the daemon has taken in enough of the test's load to decline a call.
func (b *box) declines() {
	b.WaitFor("a decline", func() bool { return !b.succeeds(b.start(payload(b.t))) })
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	t.Parallel()
	b := capped(t)
	for range maxConnections - 8 { // the calls that have just ended may still count
		b.connect()
	}
	b.runsWarm(payload(t))
	for range 16 {
		b.connect()
	}
	b.declines()
	b.runsCold(payload(t), "2048 connections already")
	assert.Len(t, b.List(), 1, "an operator must still get in")
}

func TestAFullQueueDeclines(t *testing.T) {
	t.Parallel()
	b := cappedAt(t, 10*cpuCap) // it rightly examines a thousand calls, and lists them whenever we look
	b.Setenv("TURBO_MAX_WORKERS", "1")
	usual := payload(t)
	require.Equal(t, protocol.KindOffer, b.connect().ask(usual).answer().Kind)
	// A call is listed as queued just before it takes its place, so only a decline shows that all are taken.
	for range maxQueued + 1 {
		b.connect().ask(usual)
	}
	b.WaitFor("one call to find the queue full", func() bool {
		status := b.inspect()
		return status.Declines == 1 && status.Queued == maxQueued
	})
	b.runsCold(usual, "the queue is full: 1024 calls wait already; raise TURBO_MAX_WORKERS")
}

// The daemon's cap on memory is far below what these requests claim.
func TestRequestsPastTheTotalSizeAreRefused(t *testing.T) {
	t.Parallel()
	b := capped(t)
	for range maxInFlight / protocol.MaxData {
		// One by one, or a call that came between could get the last of them refused.
		b.WaitFor("the header to be read", b.connect().send(header(protocol.Version, 0, protocol.MaxData-64)).wasRead)
	}
	b.declines()
	b.runsCold(payload(t), "holds 1024 MiB of requests already")
}

func TestRefusalsDoNotPileUp(t *testing.T) {
	t.Parallel()
	b := capped(t)
	daemon := b.daemon()
	before := descriptors(t, daemon)
	for range 3 * maxEvents {
		b.connect().send(header(0, 0, 0)).refusal()
	}
	status := b.inspect()
	assert.EqualValues(t, 3*maxEvents, status.Declines)
	assert.Len(t, status.Events, maxEvents)
	b.WaitFor("its descriptors to close", func() bool { return descriptors(t, daemon) <= before+2 }) // a spare worker has two
}
