package policy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/daemon/store"
	"turbod/protocol"
)

var readsCluster = Report{Reads: Reads{Variables: []string{"CLUSTER"}}}

func TestCallsThatAgreeOnWhatWasReadShareOneWarmUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{takes: time.Second, report: readsCluster}
		var calls sync.WaitGroup
		for i := range 30 {
			calls.Go(func() {
				cluster := fmt.Sprint(i % 2)
				worker := w.run(callOf("a", "CLUSTER="+cluster, fmt.Sprint("PASSWORD=", i)))
				assert.Equal(t, cluster, worker.parent.call.Env["CLUSTER"])
			})
		}
		calls.Wait()
		assert.Len(t, w.made("base"), 1)
		assert.Len(t, w.made("template"), 2)

		w.run(callOf("a", "CLUSTER=0", "LC_ALL=C"))
		assert.Len(t, w.made("base"), 2, "what Python's start reads holds for all below it")
	})
}

func TestAVariableThatNativeCodeNamesIsNotShared(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		first := w.run(callOf("a")).parent
		w.locked(func() { first.native = "THREADS" })
		assert.Same(t, first, w.run(callOf("a", "OTHER=1")).parent)
		assert.NotSame(t, first, w.run(callOf("a", "THREADS=1")).parent)
	})
}

func TestAChangeRetiresOnlyWhatDependedOnIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.run(callOf("a")).parent, w.run(callOf("b")).parent
		running := w.begin(callOf("a"))
		w.locked(func() { a.changed = "/etc/a.conf" })
		assert.NotSame(t, a, w.run(callOf("a")).parent)
		assert.Same(t, b, w.run(callOf("b")).parent)
		assert.False(t, a.Alive())

		w.locked(func() { b.parent.changed = "/usr/bin/python" })
		w.run(callOf("a"))
		assert.False(t, b.Alive())
		assert.True(t, running.Alive())
		running.End(Outcome{})
	})
}

func TestAnOutdatedAnswerStartsTheCallAfresh(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		old := w.run(callOf("a")).parent
		w.run(callOf("a"))
		w.settle()
		spare := w.living(protocol.RoleSpare)[0]
		w.locked(func() { spare.refusal.Outdated = "os.uname" })
		assert.NotSame(t, old.parent, w.run(callOf("a")).parent.parent)
	})
}

func TestCoreIsSharedByPayloadsThatHoldTheSameFiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		coreOf := func(name string, files map[string]store.Digest) *pretence {
			call := callOf(name)
			call.Code.Core, call.Code.Files = "2.22", files
			return w.run(call).parent.parent
		}
		assert.Equal(t, Base.String(), coreOf("only", nil).role, "one module has nothing to share")
		first := coreOf("a", map[string]store.Digest{"text.py": {1}})
		assert.Equal(t, Core.String(), first.role)
		assert.Same(t, first, coreOf("b", map[string]store.Digest{"text.py": {1}, "more.py": {1}}))
		assert.NotSame(t, first, coreOf("c", map[string]store.Digest{"text.py": {2}}))
		assert.NotSame(t, first, coreOf("d", map[string]store.Digest{"text.py": {1}, "optional.py": {1}}))
	})
}

func TestLibrariesMoveIntoABaseForTheirSecondUser(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{report: Report{Imports: []string{"sdk.client", "unnamed"}}}
		assert.Equal(t, "base", w.run(callOf("a")).parent.parent.role)
		shared := w.run(callOf("b")).parent.parent
		assert.Equal(t, []string{"sdk.client"}, shared.order.Guesses)
		assert.Same(t, shared, w.run(callOf("c")).parent.parent)

		w.begin(callOf("c")).End(Outcome{WrongGuess: true})
		assert.Equal(t, "base", w.run(callOf("c")).parent.parent.role)
		assert.Equal(t, []string{protocol.CodeImportOrder}, w.codes())
	})
}

func TestLateImportsAreLearnedWhenATemplateIsUsedAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.begin(callOf("a")).End(Outcome{Imports: []string{"csv"}})
		w.settle()
		require.Len(t, w.made("template"), 1)
		first := w.run(callOf("a")).parent
		w.settle()
		assert.Equal(t, []string{"csv"}, w.run(callOf("a")).parent.order.Guesses)
		assert.False(t, first.Alive())
	})
}

func TestASpoiledWarmUpServesItsOwnCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{takes: time.Minute, unsafe: "threaded"}
		began := time.Now()
		assert.Equal(t, "template", w.run(callOf("a")).role)
		assert.Equal(t, time.Minute, time.Since(began))
		assert.Equal(t, []string{"threaded"}, w.run(callOf("a")).parent.order.Skip)
		assert.Equal(t, []string{protocol.CodeImportSkipped}, w.codes())
	})
}

func TestAWarmUpLastsForAsLongAsACallWaits(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["slow"] = module{takes: 3 * warmUpTimeout}
		w.modules["unwanted"] = w.modules["slow"]
		w.run(callOf("slow"))
		assert.Len(t, w.made("template"), 1)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := w.Acquire(ctx, callOf("unwanted"))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.True(t, w.made("template")[1].Alive(), "the next call may want it")
		time.Sleep(warmUpTimeout)
		assert.False(t, w.made("template")[1].Alive())
	})
}

func TestAStrangersWarmUpDelaysACallOnlyBriefly(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{takes: time.Minute, report: readsCluster}
		go w.run(callOf("a", "CLUSTER=0"))
		synctest.Wait()
		began := time.Now()
		w.run(callOf("a", "CLUSTER=1"))
		assert.Equal(t, time.Minute+strangerTimeout, time.Since(began))
	})
}

func TestAFailedWarmUpIsNotRepeatedAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{err: errors.New("it exited with status 42")}
		tries := func(env ...string) int {
			_, err := w.Acquire(t.Context(), callOf("a", env...))
			require.ErrorContains(t, err, "status 42")
			assert.Equal(t, protocol.CodeWarmUp, protocol.CodeOf(err))
			return len(w.made("template"))
		}
		assert.Equal(t, []int{1, 1, 2}, []int{tries(), tries("SHLVL=2"), tries("CURE=1")})
		time.Sleep(failureAge + time.Second)
		assert.Equal(t, 3, tries())
	})
}

func TestAZygoteStaysForAsLongAsItHasEarned(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const cost = 100 * time.Millisecond
		byDefault := func(name string) *Call {
			call := callOf(name, "OWN="+name)
			call.KeepAll = false
			return call
		}
		w.modules["a"] = module{takes: cost}
		w.modules["logs in"] = module{report: Report{Resident: true}}
		offered, err := w.Acquire(t.Context(), byDefault("ahead"))
		require.NoError(t, err)
		offered.Abandon(true)
		resident := w.run(byDefault("logs in"))

		for _, tenure := range []time.Duration{2 * cost, 256 * cost, 1024 * cost} {
			template := w.run(byDefault("a")).parent
			time.Sleep(tenure - time.Millisecond)
			assert.True(t, template.Alive(), tenure)
			time.Sleep(2 * time.Millisecond)
			assert.False(t, template.Alive(), tenure)
		}
		proven := w.run(byDefault("a")).parent
		time.Sleep(30 * time.Minute)
		assert.ElementsMatch(t, []*pretence{offered.Process.(*pretence).parent, resident.parent, proven}, w.living("template"))
		assert.Empty(t, w.codes())
	})
}

func TestSparesGoToTheModuleThatComesNext(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		play := func(names string) (spares int) {
			for _, name := range strings.Fields(names) {
				if w.run(callOf(name)).role == protocol.RoleSpare {
					spares++
				}
				w.settle()
				require.LessOrEqual(t, len(w.living(protocol.RoleSpare)), maxSpares)
			}
			return spares
		}
		play("a b c d")
		assert.Empty(t, w.made(protocol.RoleSpare), "no module has run twice")
		play("a b c d")
		assert.Equal(t, 4, play("a b c d"))

		const section = "stat line line line command stat copy file replace command "
		play(strings.Repeat(section, 3))
		before := len(w.made(protocol.RoleSpare))
		used := play(strings.Repeat(section, 10))
		assert.GreaterOrEqual(t, used, 70)
		assert.InDelta(t, used, len(w.made(protocol.RoleSpare))-before, maxSpares, "hardly any is made in vain")

		play(strings.Repeat("loop ", sparePatience))
		assert.Equal(t, 3, play("loop loop loop"), "those that are no longer wanted have made room")
	})
}

func TestWithoutRoomNothingIsWarmedAndWhatIsWarmStillServes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		warm := w.run(callOf("a")).parent
		w.noRoom = errors.New("no room")
		assert.Same(t, warm, w.run(callOf("a")).parent)
		_, err := w.Acquire(t.Context(), callOf("b"))
		assert.ErrorIs(t, err, w.noRoom)
	})
}

func TestSheddingTakesTheLeastRecentlyUsedAndNoRunningCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.run(callOf("a"))
		running := w.begin(callOf("b"))
		assert.True(t, w.Shed(0.3))
		assert.Equal(t, []*pretence{running.Process.(*pretence).parent}, w.living("template"))
		assert.True(t, w.Shed(1))
		assert.Equal(t, []*pretence{running.Process.(*pretence)}, w.living(""))
		assert.False(t, w.Shed(1))
		running.End(Outcome{})
	})
}

func TestResidentsNeedTheWholeEnvironmentAndExpire(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{report: Report{Resident: true}}
		first := w.run(callOf("a", "TOKEN=1"))
		assert.Same(t, first, w.run(callOf("a", "TOKEN=1", "SHLVL=3")))
		other := w.run(callOf("a", "TOKEN=2"))
		assert.NotSame(t, first, other)
		assert.Same(t, first.parent, other.parent)

		running := w.begin(callOf("a", "TOKEN=2"))
		time.Sleep(time.Hour + time.Second)
		assert.Equal(t, []*pretence{other}, w.living(protocol.RoleResident))
		running.End(Outcome{})
		assert.False(t, other.Alive())
	})
}

func TestReloadLetsARunningResidentFinishAndNoMore(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{report: Report{Resident: true}}
		running := w.begin(callOf("a"))
		w.Reload()
		assert.Len(t, w.living(""), 1)
		running.End(Outcome{})
		assert.Empty(t, w.living(""))
	})
}

func TestTheMemoryLimitEvictsTheLeastRecentlyUsedAndNoRunningCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		limited := func(name string) *Call {
			call := callOf(name)
			call.MaxMemory = 5 * processSize // a base, and two templates with their spares
			return call
		}
		running := w.begin(limited("long"))
		templates := map[string]*pretence{}
		for _, name := range []string{"a", "b", "c", "b", "c", "a"} {
			templates[name] = w.run(limited(name)).parent
		}
		w.settle()
		assert.ElementsMatch(t, []*pretence{templates["a"], templates["c"]}, w.living("template"))
		assert.Len(t, w.living("base"), 1)
		assert.True(t, running.Alive())
		assert.Equal(t, []string{protocol.CodeMemoryLimit}, w.codes())
		running.End(Outcome{})
	})
}

func TestOneCodeHasABoundedNumberOfTemplates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.modules["a"] = module{report: readsCluster}
		for i := range 3 * maxVariants {
			w.run(callOf("a", fmt.Sprint("CLUSTER=", i)))
		}
		w.settle()
		assert.Len(t, w.living("template"), maxVariants)
		assert.Contains(t, w.codes(), protocol.CodePoolFull)
	})
}

func TestNoOrderOfEventsGivesACallTheWrongTemplateOrLeaksAProcess(t *testing.T) {
	for seed := range uint64(30) {
		inWorld(t, func(t *testing.T, w *world) {
			names := []string{"forked", "resident", "spoiled", "teacher"}
			w.modules["forked"] = module{takes: 20 * time.Millisecond, report: readsCluster}
			w.modules["resident"] = module{report: Report{Reads: readsCluster.Reads, Resident: true}}
			w.modules["spoiled"] = module{takes: 5 * time.Millisecond, report: readsCluster, unsafe: "x"}
			w.modules["teacher"] = module{report: Report{Reads: readsCluster.Reads, Imports: []string{"sdk"}}}
			var clients sync.WaitGroup
			for client := range uint64(8) {
				random := rand.New(rand.NewPCG(seed, client))
				clients.Go(func() {
					for range 25 {
						w.act(random, callOf(names[random.IntN(len(names))], fmt.Sprint("CLUSTER=", random.IntN(3))))
					}
				})
			}
			clients.Wait()
		})
	}
}

// act makes a call that may be cut short, or disturbs the pool.
func (w *world) act(random *rand.Rand, call *Call) {
	pause := func() time.Duration { return time.Duration(random.IntN(60)) * time.Millisecond }
	time.Sleep(pause())
	victims := w.living("")
	switch choice := random.IntN(20); {
	case choice == 0:
		w.Reload()
	case choice == 1 && len(victims) > 0:
		victims[random.IntN(len(victims))].Retire()
	case choice == 2 && len(victims) > 0:
		w.locked(func() { victims[random.IntN(len(victims))].changed = "a file" })
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), pause())
	defer cancel()
	call.MaxMemory, call.KeepAll = 6*processSize, false
	worker, err := w.Acquire(ctx, call)
	if err != nil {
		assert.ErrorIs(w.t, err, context.DeadlineExceeded)
		return
	}
	made := worker.Process.(*pretence)
	if made.call == nil {
		made = made.parent
	}
	assert.Equal(w.t, call.Env, made.call.Env)
	if random.IntN(5) == 0 {
		worker.Abandon(true)
		return
	}
	worker.Begin()
	time.Sleep(pause())
	worker.End(Outcome{Imports: []string{fmt.Sprint("late", random.IntN(3))}, WrongGuess: random.IntN(40) == 0})
}
