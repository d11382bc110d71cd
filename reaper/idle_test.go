package reaper

import (
	"flag"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may override it
	goleak.VerifyTestMain(m)
}

func isClosed(c <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestTheDeadlineCountsFromTheLastEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		idle, starting := NewIdle(time.Hour)
		long, short := idle.Admit(), idle.Admit()
		starting.Release()
		long.Commit(time.Second)
		short.Commit(time.Second)
		short.Release()
		time.Sleep(5 * time.Second)
		assert.Equal(t, time.Second, idle.Remaining())
		long.Release()
		<-idle.Drained()
		assert.Equal(t, 6*time.Second, time.Since(began))
		assert.Nil(t, idle.Admit())
	})
}

// Any run of admissions, commits, releases, waits and stops agrees with the
// rule, written out plainly.
func TestIdleFollowsTheRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			duration := rapid.Map(rapid.IntRange(0, 5), func(n int) time.Duration { return time.Duration(n) * time.Second })
			ttl := duration.Draw(t, "ttl")
			idle, first := NewIdle(ttl)
			defer idle.Close()
			holds, ttls := []*Hold{first}, map[*Hold]time.Duration{}
			start, ends, closed := time.Now().Add(ttl), []time.Time{}, false
			pick := func(t *rapid.T) int {
				if len(holds) == 0 {
					t.Skip("no holds")
				}
				return rapid.IntRange(0, len(holds)-1).Draw(t, "hold")
			}
			t.Repeat(map[string]func(*rapid.T){
				"admit": func(t *rapid.T) {
					hold := idle.Admit()
					require.Equal(t, closed, hold == nil)
					if hold != nil {
						holds = append(holds, hold)
					}
				},
				"commit": func(t *rapid.T) {
					hold := holds[pick(t)]
					ttls[hold] = duration.Draw(t, "ttl")
					hold.Commit(ttls[hold])
				},
				"release": func(t *rapid.T) {
					i := pick(t)
					if ttl, committed := ttls[holds[i]]; committed {
						ends = append(ends, time.Now().Add(ttl))
					}
					holds[i].Release()
					holds[i].Release()
					holds = slices.Delete(holds, i, i+1)
				},
				"wait": func(t *rapid.T) { time.Sleep(duration.Draw(t, "wait")) },
				"stop": func(t *rapid.T) {
					if rapid.IntRange(0, 9).Draw(t, "rarely") == 5 {
						idle.Close()
						closed = true
					}
				},
				"": func(t *rapid.T) {
					deadline := start
					if len(ends) > 0 {
						deadline = slices.MaxFunc(ends, time.Time.Compare)
					}
					closed = closed || (len(holds) == 0 && !time.Now().Before(deadline))
					require.Equal(t, closed, isClosed(idle.Closed()))
					require.Equal(t, closed && len(holds) == 0, isClosed(idle.Drained()))
				},
			})
		})
	})
}
