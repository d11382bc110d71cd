package hosts

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"turbod/protocol"
	"turbod/protocol/eventlog"
)

//go:embed logs.sh
var logsScript string

// An Event is a line of a log on a host.
type Event struct {
	Host       string `json:"host"`
	User       string `json:"user"`
	Collection string `json:"collection"`
	protocol.Event
}

// Logs returns each host's events in order of time: its last ones, or all if last is 0. It also
// returns the status of each host that may have more.
func Logs(args []string, last int) (events []Event, missed []Status, err error) {
	script := "last=+1\n" + logsScript
	if last > 0 {
		script = fmt.Sprintf("last=%d\n%s", last, logsScript)
	}
	answers, err := visit(job{Login: script, Become: script}, args)
	for _, a := range answers {
		if status, found := a.trouble(); found {
			missed = append(missed, status)
		}
		logged := a.events()
		if last > 0 {
			logged = logged[max(0, len(logged)-last):]
		}
		events = append(events, logged...)
	}
	return events, missed, err
}

func (a *answer) events() (events []Event) {
	logs := map[string]string{} // root reads the login user's too
	for l := range a.lines() {
		if l.word == "log" {
			logs[l.rest] = l.below
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		file, user, _ := strings.Cut(name, " ")
		collection := strings.TrimSuffix(strings.TrimSuffix(path.Base(file), eventlog.OldSuffix), ".log")
		for _, event := range eventlog.Parse([]byte(logs[name])) {
			events = append(events, Event{eventlog.Printable(a.Host), user, collection, event})
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	return events
}
