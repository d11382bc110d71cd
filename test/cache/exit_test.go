package cache

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// Only the garbage collector finds what this callback leaves, in a cycle.
const untidyCallback = `import gc, os
from multiprocessing import resource_tracker
from ansible.plugins.callback import CallbackBase


class Farewell:
    def __del__(self, write=os.write):
        write(2, b"farewell\n")


def idle():
    yield


def tidy(write=os.write):
    try:
        yield
    finally:
        write(2, b"farewell\n")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "untidy"

    def v2_playbook_on_stats(self, stats):
        gc.disable()
        cycle = []
        cycle.append(cycle)
        CallbackModule.idle = idle()
        next(CallbackModule.idle)
        if os.environ["LEAVE"] == "generator":
            cycle.append(tidy())
            next(cycle[-1])
        elif os.environ["LEAVE"] == "file":
            file = open("unflushed", "w")
            file.write("last words")
            CallbackModule.file = file
        elif os.environ["LEAVE"] == "finalizer":
            cycle.append(Farewell())
            gc.freeze()  # as after a library has been imported for all tasks
        elif os.environ["LEAVE"] == "tracker":
            resource_tracker.ensure_running()
            resource_tracker.ResourceTracker.__del__ = lambda _, write=os.write: write(2, b"farewell\n")
        freeze = gc.freeze
        gc.freeze = lambda: (freeze(), os.write(2, b"quick exit\n"))
`

func TestTheExitIsQuickOnlyIfNothingIsLeftToFinish(t *testing.T) {
	t.Parallel()
	p := newProject(t, "new")
	p.Write("callback_plugins/untidy.py", untidyCallback)
	leave := func(what string) string {
		return p.play(harness.Run, harness.Playbook{Tasks: "- debug:", Environ: []string{"LEAVE=" + what}}).Stderr
	}
	assert.Contains(t, leave("nothing"), "quick exit")
	assert.NotContains(t, leave("file"), "quick exit")
	assert.Equal(t, "last words", p.Read("unflushed"))
	assert.Contains(t, leave("finalizer"), "farewell")
	assert.Contains(t, leave("generator"), "farewell")
	// Recent Pythons give the tracker a finalizer, which matters once it has started its process.
	assert.NotContains(t, leave("tracker"), "quick exit")
}
