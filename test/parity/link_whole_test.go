//go:build matrix && backends

package parity

import (
	"testing"

	"turbod/test/backend"
	"turbod/test/harness"
)

func TestEveryWayOverTheLink(t *testing.T) {
	t.Parallel()
	kube := backend.Must(t, backend.StartKube)
	for _, name := range []string{"old", "new"} {
		for _, way := range []remoteWay{{"no", false}, {"no", true}, {"yes", false}, {"yes", true}} {
			t.Run(name+","+way.String(), func(t *testing.T) {
				t.Parallel()
				compareAllOverTheLink(t, kube, harness.Env(t, name), way)
			})
		}
	}
}
