//go:build matrix

package unforked

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"turbod/test/harness"
)

var checks = map[string]func(*testing.T, harness.Environment){
	"generated": checkGenerated, "leaks": checkLeaks, "plugins": checkPlugins, "scheduling": checkScheduling,
	"facts": checkFactCache, "verbose": checkVerbose, "terminal": checkTerminal, "signals": checkWaiting,
}

// Before core 2.19 every task forks, so only the generated playbooks, which also test the other speed-ups, run there.
func TestMatrix(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), strings.Join(harness.Cores(t), " "))) {
		if name, _, _ = strings.Cut(name, "+"); strings.HasPrefix(name, "py") { // A module's Python has no part in these.
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.Env(t, "bare-"+name)
			for name, check := range checks {
				if env.Core >= 19 || name == "generated" {
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						check(t, env)
					})
				}
			}
		})
	}
}
