//go:build matrix

package cache

import (
	"cmp"
	"os"
	"strings"
	"testing"
)

const everyCore = "core-2.13 core-2.14 core-2.15 core-2.16 core-2.17 core-2.18 core-2.19 core-2.20 core-2.21 core-2.22"

func TestMatrix(t *testing.T) {
	t.Parallel()
	for env := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), everyCore)) {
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
