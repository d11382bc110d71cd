//go:build backends

package parity

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// These groups run in resident workers, which have the most code of ours.
func TestSDKsOnTheOldestPython(t *testing.T) {
	t.Parallel()
	s := defaultSuite(t, harness.Env(t, "old"))
	s.only, s.python = []string{"aws", "vmware"}, harness.Env(t, "py3.8").Python
	s.compare(t)
}

func TestAnUnsupportedPythonGoesCold(t *testing.T) {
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
