package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"turbod/daemon/ops"
	"turbod/protocol"
)

const (
	recent     = 24 * time.Hour
	maxReasons = 5 // for each collection

	fixRuntimeDir = "Set TURBO_RUNTIME_DIR to a directory of your own, with mode 700 and free space, on a local file system."
	fixBuilds     = "Install turbod and turbo-client of one version in one directory, then run turbod stop --all."
)

// remedies pair words from a cold call's reason with its fix. The first match counts.
var remedies = []struct{ words, fix string }{
	{"systemd started cannot serve", "Correct the unit: see systemctl --user status 'turbod@*'."},
	{"differs from the daemon", "The daemon was started with other groups, privileges or namespaces than the task has. " +
		"Run turbod stop, so that the next task starts its own. If both kinds of caller are in use, give each its own TURBO_RUNTIME_DIR. " +
		"Under systemd, remove sandboxing from the unit, and restart the user manager after a change of groups."},
	{"the caller's ", "The daemon was started with lower limits or priority than the task has. " +
		"Run turbod stop, so that the next task starts its own, or raise them in the systemd unit."},
	{"the client is build", fixBuilds},
	{"protocol version", fixBuilds},
	{"turbod is neither", fixBuilds},
	{"unknown AnsiballZ wrapper", "Upgrade turbod, or turn off Ansible's module coverage or debugger."},
	{"has not answered", "The daemon was stopped or starved of CPU. If turbod list shows it as unresponsive, run turbod kill."},
	{"is draining", "Wait for its calls, or end them with turbod cancel; turbod inspect lists them."},
	{"queue is full", "Raise TURBO_MAX_WORKERS, or lower Ansible's forks."},
	{"connections already", "Lower Ansible's forks."},
	{"requests already", "Lower Ansible's forks, or pass large data as files."},
	{"over the limit", "Pass large data as a file, not as a module argument."},
	{"no space left", fixRuntimeDir},
	{"runtime directory", fixRuntimeDir},
	{"did not start", "Run turbod serve --collection NS.NAME to see its error."},
	{"warm up", "An import fails or hangs when it is loaded ahead of the call. Run the task with TURBO_MODE=off to see its error."},
	{"start /", "Check that this interpreter runs in the task's environment and is Python 3.8 or later, or set TURBO_PYTHON."},
}

func remedy(reason string) string {
	for _, r := range remedies {
		if strings.Contains(reason, r.words) {
			return r.fix
		}
	}
	return "Set TURBO_STRICT=1 to have such a task fail with its reason, and see turbod logs."
}

// A coldRun is the calls of one collection that ran cold for one reason.
type coldRun struct {
	count int
	last  protocol.Event
}

func (r *Report) checkColdCalls(scope ops.Scope) {
	before := len(r.Findings)
	for _, collection := range scope.Logged() {
		runs, err := coldRuns(scope, collection)
		if err != nil {
			r.add("cold calls", Warn, err.Error(), "")
		}
		for _, run := range runs[:min(len(runs), maxReasons)] {
			r.add("cold calls", Warn, fmt.Sprintf("%d in %s, the last at %s: %s", run.count, collection, run.last.Time, run.last.Reason), remedy(run.last.Reason))
		}
	}
	if len(r.Findings) == before {
		r.add("cold calls", OK, "none logged in the last 24 hours", "")
	}
}

// coldRuns returns the latest first.
func coldRuns(scope ops.Scope, collection string) ([]coldRun, error) {
	log, err := scope.OpenLog(collection)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	events, err := log.Read()
	runs := map[string]coldRun{}
	for _, e := range events {
		if when, _ := time.Parse(time.RFC3339, e.Time); e.Kind == protocol.EventCold && time.Since(when) < recent {
			runs[e.Reason] = coldRun{runs[e.Reason].count + 1, e}
		}
	}
	return slices.SortedFunc(maps.Values(runs), func(a, b coldRun) int { return cmp.Compare(b.last.Time, a.last.Time) }), err
}
