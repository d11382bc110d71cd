//go:build matrix

package parity

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"turbod/test/harness"
)

// controllers has, for each worker interpreter, an Ansible that supports it as a target.
// An entry such as "core-2.13+py3.8" chooses both.
var controllers = map[string]string{"py3.8": "old", "py-newest": "new"}

func TestMatrix(t *testing.T) {
	t.Parallel()
	cores := harness.Cores(t)
	for name := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), strings.Join(cores, " ")+" py3.8 py-newest")) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			core, python, _ := strings.Cut(name, "+")
			if controllers[name] != "" {
				core, python = controllers[name], name
			}
			s := defaultSuite(t, harness.Env(t, core))
			if python != "" {
				s.python = harness.Env(t, python).Python
			}
			stock := s.compare(t)
			assertBreadth(t, stock)
			if name == cores[len(cores)-1] {
				t.Run("the cache empty, full and off", func(t *testing.T) { s.compareCaches(t, stock) })
			}
		})
	}
}
