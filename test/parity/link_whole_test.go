//go:build matrix && backends

package parity

import (
	"strconv"
	"testing"

	"turbod/test/backend"
	"turbod/test/harness"
)

func TestEveryGroupOverTheLink(t *testing.T) {
	t.Parallel()
	kube := backend.Must(t, backend.StartKube)
	for _, name := range []string{"old", "new"} {
		for i, way := range []remoteWay{{false, false}, {false, true}, {true, false}, {true, true}} {
			t.Run(name+","+way.String(), func(t *testing.T) {
				t.Parallel()
				env := harness.Env(t, name)
				t.Run("default", func(t *testing.T) { defaultSuite(t, env).compareOverTheLink(t, way) })
				t.Run("kubernetes", func(t *testing.T) {
					kubernetesSuite(kube, env, "link-"+name+strconv.Itoa(i)).compareOverTheLink(t, way)
				})
				t.Run("become", func(t *testing.T) { becomeSuite(t, env).compareOverTheLink(t, way) })
			})
		}
	}
}
