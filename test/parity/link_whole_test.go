//go:build matrix && backends

package parity

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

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
				// In parts, because stock Ansible takes minutes over SSH.
				for part := range slices.Chunk(defaultGroups(t), 4) {
					t.Run(strings.Join(part, ","), func(t *testing.T) {
						s := defaultSuite(t, env)
						s.only = part
						s.compareOverTheLink(t, way)
					})
				}
				t.Run("kubernetes", func(t *testing.T) {
					kubernetesSuite(kube, env, "link-"+name+strconv.Itoa(i)).compareOverTheLink(t, way)
				})
				t.Run("become", func(t *testing.T) { becomeSuite(t, env).compareOverTheLink(t, way) })
			})
		}
	}
}

func defaultGroups(t *testing.T) (groups []string) {
	files, _ := filepath.Glob(harness.Root(t) + "/test/parity/testdata/default/*.yml")
	require.NotEmpty(t, files)
	for _, file := range files {
		groups = append(groups, groupName(file))
	}
	return groups
}
