package harness

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"turbod/protocol"
)

// Events returns the events of one kind in the logs of the sandbox's runtime directory.
func (s *Sandbox) Events(kind string) (events []protocol.Event) {
	s.t.Helper()
	logs, err := filepath.Glob(s.RuntimeDir + "/*.log*")
	must(s.t, err)
	for _, log := range logs {
		for line := range strings.Lines(s.Read(log)) {
			var event protocol.Event
			must(s.t, json.Unmarshal([]byte(line), &event))
			if event.Kind == kind {
				events = append(events, event)
			}
		}
	}
	return events
}
