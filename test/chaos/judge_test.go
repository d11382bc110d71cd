package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"turbod/protocol"
)

// An answer is what a module printed, or the client in its place.
type answer struct {
	ID, Edition, PID int
	Zip, Msg         string
}

// answer reports whether the call succeeded. A failed one's answer holds only its message.
func (c *call) answer() (a answer, ok bool) {
	lines := strings.Split(strings.TrimSpace(c.output.Stdout), "\n")
	return a, json.Unmarshal([]byte(lines[len(lines)-1]), &a) == nil && c.output.Exit == 0
}

type figures struct {
	byMode   map[string]int // warm calls
	reused   int            // of them, those whose resident worker had served before
	cold     int
	failures map[string]int
	daemons  map[string]bool // that ran a call
}

func (f figures) warm() int { return f.byMode["fork"] + f.byMode["resident"] }

func (f figures) String() string {
	return fmt.Sprintf("warm: %d (%d forked, %d resident, %d of those on a worker that had served before)\ncold: %d\n%s\ndaemons that ran a call: %d",
		f.warm(), f.byMode["fork"], f.byMode["resident"], f.reused, f.cold, table("failed", f.failures), len(f.daemons))
}

// judge holds every call against the ledger and the faults.
func (r *run) judge(faults []fault) figures {
	ranIn := map[int][]int{} // call id → pids
	for line := range strings.Lines(r.Read("ledger")) {
		var id, pid int
		_, err := fmt.Sscan(line, &id, &pid)
		require.NoError(r.t, err, line)
		ranIn[id] = append(ranIn[id], pid)
	}

	f := figures{byMode: map[string]int{}, failures: map[string]int{}, daemons: map[string]bool{}}
	served := map[answer]bool{}
	for _, c := range r.calls {
		pids := ranIn[c.id]
		if len(pids) > 1 {
			r.t.Errorf("ran %d times: %v", len(pids), c)
		}
		a, ok := c.answer()
		switch {
		case !ok:
			reason := explain(c, a.Msg, pids, faults)
			if f.failures[reason]++; reason == unexplained {
				r.t.Errorf("failed, and no fault explains it: %v", c)
			}
		case !slices.Equal(pids, []int{a.PID}) || a.ID != c.id || a.Edition != c.edition || c.output.Stderr != "":
			r.t.Errorf("succeeded, but ran in %v, or has not the result of edition %d: %v", pids, c.edition, c)
		case a.PID == c.client:
			f.cold++
		default:
			f.byMode[c.mode]++
			f.daemons[filepath.Dir(a.Zip)] = true
			worker := answer{PID: a.PID, Zip: a.Zip}
			if c.mode == "resident" && served[worker] {
				f.reused++
			}
			served[worker] = true
		}
	}
	return f
}

const unexplained = "unexplained"

// explain matches how a call failed with a fault that fell during it and fails a call in that way.
// No other kind of fault may fail any call.
func explain(c *call, message string, ranIn []int, faults []fault) string {
	// With no victims, any counts.
	during := func(kind string, victims ...int) bool {
		return slices.ContainsFunc(faults, func(f fault) bool {
			return f.kind == kind && f.began.Before(c.ended) && f.ended.After(c.began) &&
				(len(victims) == 0 || slices.Contains(victims, f.victim))
		})
	}
	// A resident worker may have been stopped before it was given the call.
	stopped := slices.ContainsFunc(faults, func(f fault) bool {
		return f.kind == stopWorker && f.began.Before(c.ended) && (len(ranIn) == 0 || slices.Contains(ranIn, f.victim))
	})
	says := func(words string) bool { return c.output.Exit == 1 && strings.Contains(message, words) }
	switch signal := c.output.Signal; {
	case signal == syscall.SIGKILL && during(killClient, c.client):
		return "its client was killed"
	case signal == syscall.SIGTERM && during(termClient, c.client):
		return "its client was terminated"
	case signal == syscall.SIGKILL && (during(killWorker, ranIn...) || during(turbodKill)):
		return "its worker was killed, and the client died of that signal as Python would"
	case signal == syscall.SIGHUP && stopped && (during(killTemplate) || during(killBase)):
		return "its worker's parent was killed while the worker was stopped, so the kernel hung up on it"
	case says("the worker and its template both died") && (during(killWorker, ranIn...) || during(termClient, c.client)):
		return "its worker and its template died: outcome unknown"
	case says("lost the daemon") && says("the outcome is unknown") && (during(killDaemon) || during(turbodKill)):
		return "its daemon was killed: outcome unknown"
	case says("turbod kill") && during(turbodKill):
		return "turbod kill ended it"
	}
	return unexplained
}

func events(path string) []protocol.Event {
	var all []protocol.Event
	text, _ := os.ReadFile(path) // a fault may have deleted it
	for line := range bytes.Lines(text) {
		var event protocol.Event
		if json.Unmarshal(line, &event) == nil {
			all = append(all, event)
		}
	}
	return all
}

var particulars = regexp.MustCompile(`[0-9a-f]{32}|\d{4,}`)

// generalise leaves out what makes two reasons of one kind differ.
func (r *run) generalise(reason string) string {
	return particulars.ReplaceAllString(strings.ReplaceAll(reason, r.RuntimeDir, "DIR"), "N")
}

func table(title string, counts map[string]int) string {
	total, rows := 0, ""
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		total += counts[name]
		rows += fmt.Sprintf("\n%7d  %s", counts[name], name)
	}
	return fmt.Sprintf("%s: %d%s", title, total, rows)
}
