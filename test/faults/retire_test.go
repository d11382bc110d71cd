package faults

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// The end of a job sends TERM to all that is left of it.
func TestAnIdleResidentWorkerCleansUpOnTerm(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_MODE", "resident")
	helper := "import atexit\ndef log_in():\n    atexit.register(lambda: open('" + b.Path("logout") + "', 'w').write('done'))"
	worker, err := strconv.Atoi(b.printed(script{helper: helper, code: "helper.log_in(); print(os.getpid())"}))
	require.NoError(t, err)
	b.WaitFor("the worker to be idle", func() bool { return b.Read("/proc/"+strconv.Itoa(worker)+"/oom_score_adj") == "1000\n" })
	assert.Empty(t, b.Read("logout"))
	for _, process := range b.Processes() {
		process.Signal(syscall.SIGTERM)
	}
	b.WaitFor("its end", func() bool { return !harness.Alive(worker) })
	assert.Equal(t, "done", b.Read("logout"))
}
