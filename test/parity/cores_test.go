//go:build backends

package parity

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestEveryGroupOnTheNewestCore(t *testing.T) {
	t.Parallel()
	assertBreadth(t, defaultSuite(t, newest(t)).compare(t))
}

func TestShortParityOnEveryCore(t *testing.T) {
	t.Parallel()
	for i, core := range harness.Cores(t) {
		t.Run(core, func(t *testing.T) {
			t.Parallel()
			s := shortSuite(harness.Env(t, "bare-"+core))
			if i == 0 {
				s.python = harness.Env(t, "py3.8").Python
			}
			// The async task goes through the client, which TestShortParity also tries as the interpreter.
			s.compareIn(t, harness.Run)
			s.only, s.python = []string{"actions"}, ""
			t.Run("link", func(t *testing.T) { s.compareOverTheLink(t, remoteWay{pipelining: "no", become: true}) })
		})
	}
}

// Here the modules' own Python can import an Ansible, and its collections.
func TestShortParityOnDebiansAnsible(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/python3/dist-packages/ansible_core-*")
	require.Len(t, found, 1, "this test needs Debian's package ansible")
	core, err := strconv.Atoi(strings.Split(filepath.Base(found[0]), ".")[1])
	require.NoError(t, err)
	shortSuite(harness.Environment{Name: "debian", Dir: "/usr", Python: harness.SystemPython, Core: core}).compareIn(t, harness.Run)
}

// newest is "new", which on a machine with only older Pythons would hold an older core.
func newest(t *testing.T) harness.Environment {
	env, cores := harness.Env(t, "new"), harness.Cores(t)
	require.Equal(t, cores[len(cores)-1], fmt.Sprint("core-2.", env.Core))
	return env
}
