package parity

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestShortParity(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shortSuite(harness.Env(t, name)).compare(t)
		})
	}
}

// An interpreter with faults that a careless daemon could have stands in for the client.
func TestPlantedDifferencesAreCaught(t *testing.T) {
	t.Parallel()
	book := harness.Playbook{Env: harness.Env(t, "new"), Pipelining: true, Tasks: `
- name: untouched
  command: echo {{ data }}
- name: result
  shell: echo "$LEAKED"
- name: disk
  shell: touch {{ data }}/file
`}
	stock := harness.NewSandbox(t).Play(book)

	s := harness.NewSandbox(t)
	book.Python = s.Write("faulty", "#!/bin/sh\numask 070\nLEAKED=yes exec "+book.Env.Python+` "$@"`+"\n")
	differences := strings.Join(harness.Diff(stock, s.Play(book)), "\n")

	assert.Contains(t, differences, `"result" on localhost: .result.stdout: stock has "", warm has "yes"`)
	assert.Contains(t, differences, `"disk" on localhost: .disk.file.mode:`)
	assert.NotContains(t, differences, "untouched")
}
