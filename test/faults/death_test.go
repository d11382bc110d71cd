package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const noCoreFile = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"

// withChild is like held, beside a child in its process group. Both mark "held".
const withChild = `
if os.fork() == 0:
    mark("held"); gate("gate"); os._exit(0)
` + held

func TestCrashFailsOnlyItsTask(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		finish := b.hold()
		for i, ending := range []string{"import ctypes; ctypes.string_at(0)", "os._exit(7)", "os.abort()", "os.kill(os.getpid(), 9)"} {
			crash := script{code: noCoreFile + `mark("effect"); print("said", flush=True); print("lost"); ` + ending}
			stock := b.run(crash.asStock())
			require.NotZero(t, stock.Exit)
			assert.Empty(t, harness.DiffCalls(stock, b.run(crash)), ending)
			assert.Len(t, b.marks("effect"), 2*(i+1), "one effect for each run")
			b.printed(script{})
		}
		finish()
		assert.Equal(t, 9, b.daemon().Calls)
	})
}

func TestKilledDaemonFailsTheTaskAndNeverReplaysIt(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		b.gate("gate")
		call := b.start(script{code: withChild}.lenient())
		b.awaitPIDs("held", 2)
		require.NoError(t, syscall.Kill(b.daemon().PID, syscall.SIGKILL))
		out := call.Wait()
		assert.Equal(t, 1, out.Exit)
		assert.Contains(t, out.JSON(t)["msg"], "outcome is unknown")
		b.WaitGone()
		assert.Len(t, b.marks("held"), 2)
	})
}

func TestKilledClientTakesTheProcessGroup(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		b.gate("gate")
		call := b.start(script{code: withChild})
		pids := b.awaitPIDs("held", 2)
		call.Signal(syscall.SIGKILL)
		b.awaitDeath(pids...)
		b.printed(script{})
		assert.Equal(t, 2, b.daemon().Calls)
	})
}

func TestSignalsReachTheModule(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		b.gate("gate")
		// Whoever started the tests may have left these ignored, as nohup and "&" do.
		via := b.afterPython("import signal\nfor n in 1, 2, 15: signal.signal(n, signal.SIG_DFL)")
		signalled := func(s script, signal syscall.Signal) harness.Output {
			b.Write("held", "")
			call := b.start(s)
			b.awaitPIDs("held", 1)
			call.Signal(signal)
			return call.Wait()
		}
		for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
			handled := fmt.Sprintf("import signal; signal.signal(%d, lambda n, _: sys.exit(40 + n))\n", signal)
			assert.Equal(t, 40+int(signal), signalled(script{code: handled + held, via: via}, signal).Exit)
			assert.Equal(t, signal, signalled(script{code: held, via: via}, signal).Signal)
		}
	})
}

func TestIgnoredHangupStaysIgnored(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	look := script{code: `import signal; print(signal.getsignal(signal.SIGHUP) == signal.SIG_IGN)`}
	under := look
	under.via = []string{"nohup"}
	for _, s := range []script{under, look, under} {
		assert.Equal(t, b.printed(s.asStock()), b.printed(s), "via %v", s.via)
	}
}

// negligentParent inherits every orphan below it, and reaps only the clients that it starts.
const negligentParent = `
import ctypes, glob, os, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
count, client = int(sys.argv[1]), sys.argv[2]
for i in range(count):
    os.environ["TURBO_MODE"] = "resident" if i % 4 == 0 else "fork"
    subprocess.run([client, "leaves" if i % 20 < 2 else "plain"], check=True)

def below():
    stats = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        try:
            with open(path) as file:
                stats[int(path.split("/")[2])] = file.read().rpartition(")")[2].split()
        except OSError:
            pass
    ours = [os.getpid()]
    for parent in ours:
        ours += [pid for pid, stat in stats.items() if stat and int(stat[1]) == parent]
    return {pid: stats[pid][0] for pid in ours[1:]}

def zombies_once(settled):
    deadline = time.time() + 20
    while not settled(list(below().values())) and time.time() < deadline:
        time.sleep(0.05)
    return list(below().values()).count("Z")

print(zombies_once(lambda states: "Z" not in states))
subprocess.run([os.path.dirname(client) + "/turbod", "stop", "--all"], check=True, stdout=subprocess.DEVNULL)
print(zombies_once(lambda states: set(states) <= {"Z"}))
`

func TestNoZombiesUnderAParentThatDoesNotReap(t *testing.T) { noZombies(t, 40) }

func noZombies(t *testing.T, count int, container ...string) {
	t.Parallel()
	b := newBox(t)
	b.Write("plain", string(b.scriptPayload(script{code: `mark("ran")`})))
	b.Write("leaves", string(b.scriptPayload(script{code: `mark("ran"); os.system("true &")`})))
	via := slices.Concat(container, []string{harness.Env(t, "new").Python, "-c", negligentParent, strconv.Itoa(count)})
	zombies := strings.Fields(b.succeeded(b.Run(b.client(script{via: via}))))
	assert.Equal(t, []string{"0", "1"}, zombies, "none while the daemon runs, then only the daemon's own")
	assert.Len(t, b.marks("ran"), count)
}
