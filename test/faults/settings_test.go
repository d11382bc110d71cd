package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestBadSettingFailsBeforeTheModuleRuns(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for setting, accepted := range map[string]string{
		"TURBO_TTL=soon":                "seconds",
		"TURBO_TTL=-1":                  "seconds",
		"ANSIBLE_TURBO_LOOKUP_TTL=1,5":  "seconds",
		"TURBO_MODE=fast":               "auto, fork, resident or off",
		"TURBO_STRICT=maybe":            "yes",
		"TURBO_MAX_WORKERS=0":           "1 or more",
		"TURBO_MAX_WORKERS=2.5":         "whole number",
		"TURBO_CALL_TIMEOUT=1 day":      "seconds",
		"TURBO_SESSION_MAX_AGE=forever": "seconds",
		"TURBO_RUNTIME_DIR=~/run":       "full path",
	} {
		out := b.run(script{code: `mark("ran")`, env: []string{"TURBO_TTL", "TURBO_STRICT", setting}})
		name, _, _ := strings.Cut(setting, "=")
		assert.Equal(t, 1, out.Exit, setting)
		assert.Equal(t, true, out.JSON(t)["failed"], setting)
		assert.Contains(t, out.JSON(t)["msg"], name)
		assert.Contains(t, out.JSON(t)["msg"], accepted)
	}
	assert.Empty(t, b.marks("ran"))
	assert.Empty(t, b.Daemons())
}

func TestRunningDaemonHonoursEachCallsTTL(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.printed(script{env: []string{"TURBO_TTL=", "ANSIBLE_TURBO_LOOKUP_TTL=100", "TURBO_MODE= Fork ", "TURBO_STRICT=True"}})
	assert.InDelta(t, 100, b.daemon().TTLSeconds, 0)
	for _, ttl := range []string{" 60M ", "1.5"} {
		b.printed(script{env: []string{"TURBO_TTL=" + ttl}})
		assert.InDelta(t, 3600, b.daemon().ExitsInSeconds, 300, "the latest deadline counts")
	}
}

func TestModeOffRunsColdUnlessStrict(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	off := script{code: `mark("ran")`, env: []string{"TURBO_MODE=off"}}
	assert.Regexp(t, "TURBO_STRICT.*TURBO_MODE", b.run(off).JSON(t)["msg"])
	call := b.start(off.lenient())
	b.succeeded(call.Wait())
	assert.Equal(t, []int{call.PID}, b.awaitPIDs("ran", 1))
	assert.Empty(t, b.glob("*"))
}

func TestMaxWorkersQueuesInOrder(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_MAX_WORKERS", "1")
	finish := b.hold()
	var calls []*harness.Process
	for i := range 6 {
		calls = append(calls, b.start(script{code: fmt.Sprintf(`mark("order", "in%d"); mark("order", "out%[1]d")`, i)}))
		b.WaitFor("the call to queue", func() bool { return b.daemon().Queued == i+1 })
		time.Sleep(time.Second) // it is listed just before it takes its place
	}
	calls[2].Signal(9)
	b.WaitFor("the killed call to leave the queue", func() bool { return b.daemon().Queued == 5 })
	// Longer than a client waits for a silent daemon.
	time.Sleep(6 * time.Second)
	assert.Empty(t, b.marks("order"))
	finish()
	for _, call := range calls {
		call.Wait()
	}
	assert.Equal(t, strings.Fields("in0 out0 in1 out1 in3 out3 in4 out4 in5 out5"), b.marks("order"))
}

func TestCallTimeoutEndsOnlyThatCall(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		finish := b.hold()
		began := time.Now()
		out := b.run(script{env: []string{"TURBO_CALL_TIMEOUT=2"}, code: `
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.fork()
mark("slow")
gate("gate")`}.lenient())
		assert.GreaterOrEqual(t, time.Since(began), 2*time.Second)
		assert.Equal(t, 1, out.Exit)
		assert.Contains(t, out.JSON(t)["msg"], "TURBO_CALL_TIMEOUT")
		b.awaitDeath(b.awaitPIDs("slow", 2)...)
		finish()
		assert.Len(t, b.marks("slow"), 2)
	})
}

func TestModuleInheritsUmaskLimitsAndNiceness(t *testing.T) {
	eachMode(t, func(t *testing.T, b box) {
		look := `
import resource
print(oct(os.umask(0)), os.nice(0), os.getcwd(), [resource.getrlimit(n) for n in range(16)])`
		seen := map[string]bool{}
		for _, change := range []string{
			"true", "umask 027; cd data", "ulimit -Sn 200; ulimit -f 100000", `set -- nice -n 3 "$@"`, "true",
		} {
			call := script{code: look, via: []string{"sh", "-c", change + `; exec "$@"`, "sh"}}
			stock := b.printed(call.asStock())
			assert.Equal(t, stock, b.printed(call), change)
			seen[stock] = true
		}
		assert.Len(t, seen, 4)
	})
}

// The daemon inherits its starter's limits, and may be unable to raise them for the next caller.
func TestStartersLimitsDoNotReachOtherCallers(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	look := script{code: `import resource; print(os.umask(0), os.nice(0), resource.getrlimit(resource.RLIMIT_NOFILE))`}
	b.printed(script{via: []string{"sh", "-c", `umask 077; ulimit -n 300; exec nice -n 3 "$@"`, "sh"}})
	assert.Equal(t, b.printed(look.asStock()), b.printed(look.lenient()))
}
