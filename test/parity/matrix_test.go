//go:build matrix

package parity

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

const wholeMatrix = "core-2.13 core-2.14 core-2.15 core-2.16 core-2.17 core-2.18 core-2.19 core-2.20 " +
	"core-2.21 core-2.22 py3.8 py-newest"

// controllers has, for each worker interpreter, an Ansible that supports it as a target.
var controllers = map[string]string{"py3.8": "old", "py-newest": "new"}

func TestMatrix(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), wholeMatrix)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := defaultSuite(t, harness.Env(t, cmp.Or(controllers[name], name)))
			if controllers[name] != "" {
				s.python = harness.Env(t, name).Python
			}
			assertBreadth(t, s.compare(t))
		})
	}
}

func TestMatrixUnsupportedPythonGoesCold(t *testing.T) {
	t.Parallel()
	book := harness.Playbook{Env: harness.Env(t, "old"), Python: harness.Env(t, "py3.7").Python, Tasks: `
- name: version
  setup: {gather_subset: "!all,!min,python"}
- name: once
  shell: echo ran >> {{ data }}/log
`}
	stock := harness.NewSandbox(t).Play(book)
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			s, book := harness.NewSandbox(t), book
			book.Way, book.Environ = way, []string{"TURBO_STRICT"}
			assert.Empty(t, harness.Diff(stock, s.Play(book)))
			for _, daemon := range s.List() {
				assert.Zero(t, daemon.Calls)
			}

			book.Environ, book.MayFail = nil, true
			strict := s.Play(book).Task("version")
			assert.Equal(t, "failed", strict.Status)
			assert.Contains(t, strict.Result["msg"], "3.8", "TURBO_STRICT should give the reason")
		})
	}
}
