//go:build backends

package compat

import (
	"testing"

	"turbod/test/harness"
)

// Users upgrade and downgrade, and may take the collection or the programs first.
func TestTheLastReleaseMixesWithToday(t *testing.T) {
	t.Parallel()
	dir := harness.Env(t, "release").Dir
	release := build{"release", dir + "/bin", dir + "/src"}
	for _, pair := range [][2]build{{release, today(t)}, {today(t), release}} {
		first, second := pair[0], pair[1]
		t.Run(first.name+" then "+second.name, func(t *testing.T) {
			t.Parallel()
			mix(t, first, second)
			t.Run("the collection of one with the programs of the other fails no task", func(t *testing.T) {
				playWithoutTheWrapper(t, promised(t, "set-ups")[0], first, second)
			})
		})
	}
}
