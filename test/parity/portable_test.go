//go:build backends

package parity

import (
	"os"
	"testing"

	"turbod/test/backend"
)

// The controller has the build that macOS gets. "make test-remote" runs every group.
func TestThePortableBuildOverTheLink(t *testing.T) {
	t.Parallel()
	way := remoteWay{become: true, portable: true}
	if os.Getenv("REMOTE_FULL") != "" {
		compareAllOverTheLink(t, backend.Must(t, backend.StartKube), newest(t), way)
		return
	}
	s := defaultSuite(t, newest(t))
	s.only = []string{"commands", "endings"}
	s.compareOverTheLink(t, way)
}
