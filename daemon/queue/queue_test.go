package queue

import (
	"context"
	"flag"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may override it
	goleak.VerifyTestMain(m)
}

// Any run of arrivals, departures and cancellations agrees with the rule: the
// oldest waiter whose limit allows it runs, and a full queue refuses.
func TestQueueFollowsTheRule(t *testing.T) {
	type call struct {
		limit  int
		cancel context.CancelFunc
		result chan error
	}
	const capacity = 4
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			all, cancelAll := context.WithCancel(context.Background())
			defer cancelAll()
			q, running := New(capacity), 0
			var waiting []call
			t.Repeat(map[string]func(*rapid.T){
				"arrive": func(t *rapid.T) {
					ctx, cancel := context.WithCancel(all)
					c := call{rapid.IntRange(1, 3).Draw(t, "limit"), cancel, make(chan error, 1)}
					go func() { c.result <- q.Enter(ctx, c.limit) }()
					if running >= c.limit && len(waiting) == capacity {
						require.ErrorContains(t, <-c.result, "the queue is full")
					} else {
						waiting = append(waiting, c)
					}
				},
				"leave": func(t *rapid.T) {
					if running > 0 {
						running--
						q.Leave()
					}
				},
				"give up": func(t *rapid.T) {
					if len(waiting) > 0 {
						i := rapid.IntRange(0, len(waiting)-1).Draw(t, "waiter")
						waiting[i].cancel()
						require.ErrorIs(t, <-waiting[i].result, context.Canceled)
						waiting = slices.Delete(waiting, i, i+1)
					}
				},
				"": func(t *rapid.T) {
					synctest.Wait()
					waiting = slices.DeleteFunc(waiting, func(c call) bool {
						if running >= c.limit {
							require.Empty(t, c.result, "it ran above its limit, or out of turn")
							return false
						}
						require.Len(t, c.result, 1, "it waits although its limit allows it")
						require.NoError(t, <-c.result)
						running++
						return true
					})
				},
			})
		})
	})
}
