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
