package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"turbod/ops"
	"turbod/ops/advice"
	"turbod/protocol"
)

const (
	recent     = 24 * time.Hour
	maxReasons = 5 // for each collection
)

// A repeat is the events of one collection that have one kind and one reason.
type repeat struct {
	count int
	last  protocol.Event
}

// checkLogs reports the recent events of one kind, with the advice for their codes.
func (r *Report) checkLogs(scope ops.Scope, check, kind string) {
	before := len(r.Findings)
	for _, collection := range scope.Logged() {
		found, err := repeats(scope, collection, kind)
		if err != nil {
			r.add(check, Warn, err.Error(), "")
		}
		for _, one := range found[:min(len(found), maxReasons)] {
			r.add(check, Warn, fmt.Sprintf("%d in %s, the last at %s: %s", one.count, collection, one.last.Time, one.last.Reason), advice.For(one.last.Code))
			r.Findings[len(r.Findings)-1].Code = one.last.Code
		}
	}
	if len(r.Findings) == before {
		r.add(check, OK, "none logged in the last 24 hours", "")
	}
}

// repeats returns the latest first.
func repeats(scope ops.Scope, collection, kind string) ([]repeat, error) {
	log, err := scope.OpenLogs(collection)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	events, err := log.Read()
	found := map[string]repeat{}
	for _, e := range events {
		if when, _ := time.Parse(time.RFC3339, e.Time); e.Kind == kind && time.Since(when) < recent {
			found[e.Reason] = repeat{found[e.Reason].count + 1, e.Event}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b repeat) int { return cmp.Compare(b.last.Time, a.last.Time) }), err
}
