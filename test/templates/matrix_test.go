//go:build matrix

package templates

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
		t.Run(env, func(t *testing.T) {
			t.Parallel()
			checkEvents(t, harness.Env(t, env))
			checkSlowWork(t, harness.Env(t, env))
		})
	}
}
