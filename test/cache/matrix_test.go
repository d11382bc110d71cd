//go:build matrix

package cache

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"turbod/test/harness"
)

func TestMatrix(t *testing.T) {
	t.Parallel()
	for env := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), strings.Join(harness.Cores(t), " "))) {
		if env, _, _ = strings.Cut(env, "+"); strings.HasPrefix(env, "py") { // A module's Python has no part in these.
			continue
		}
		for name, check := range map[string]func(*testing.T, string){
			"collections": checkCollectionChanges, "paths": checkSearchPaths, "ahead": checkWarmingAhead, "libraries": checkLibraries,
		} {
			t.Run(env+"/"+name, func(t *testing.T) {
				t.Parallel()
				check(t, env)
			})
		}
	}
}
