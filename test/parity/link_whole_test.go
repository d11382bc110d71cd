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
		for _, way := range []remoteWay{{pipelining: "no"}, {pipelining: "no", become: true}, {pipelining: "yes"}, {pipelining: "yes", become: true}} {
			t.Run(name+","+way.String(), func(t *testing.T) {
				t.Parallel()
				compareAllOverTheLink(t, kube, harness.Env(t, name), way)
			})
		}
	}
}

func TestEveryGroupInContainers(t *testing.T) {
	t.Parallel()
	kube := backend.Must(t, backend.StartKube)
	for _, pipelining := range []string{"no", "yes"} {
		for _, way := range []remoteWay{{tool: "podman"}, {tool: "podman", become: true}, {tool: "chroot"}} {
			way.pipelining = pipelining
			t.Run(way.String(), func(t *testing.T) {
				t.Parallel()
				compareAllOverTheLink(t, kube, newest(t), way)
			})
		}
	}
}
