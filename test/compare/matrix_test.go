//go:build matrix

package compare

import (
	"testing"

	"turbod/test/harness"
)

func TestMatrix(t *testing.T) {
	t.Parallel()
	for _, core := range harness.Cores(t) {
		for name, check := range map[string]func(*testing.T, harness.Environment){
			"planted": checkPlanted, "secrets": checkSecrets, "ways-out": checkWaysOut, "questions": checkQuestions,
		} {
			t.Run(core+"/"+name, func(t *testing.T) {
				t.Parallel()
				check(t, harness.Env(t, "bare-"+core))
			})
		}
	}
}
