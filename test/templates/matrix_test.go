//go:build matrix

package templates

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"turbod/test/harness"
)

const everyCore = "core-2.13 core-2.14 core-2.15 core-2.16 core-2.17 core-2.18 core-2.19 core-2.20 core-2.21 core-2.22"

func TestMatrix(t *testing.T) {
	t.Parallel()
	for env := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), everyCore)) {
		if env, _, _ = strings.Cut(env, "+"); strings.HasPrefix(env, "py") { // A module's Python has no part in these.
			continue
		}
		t.Run(env, func(t *testing.T) {
			t.Parallel()
			checkEvents(t, harness.Env(t, env))
			checkSlowWork(t, harness.Env(t, env))
			checkGenerated(t, harness.Env(t, env))
		})
	}
}
