package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func ungatedNames(t *testing.T, dir string) string {
	t.Helper()
	s := harness.NewSandbox(t)
	out := s.Run(s.Command(harness.Env(t, "new").Python, harness.Root(t)+"/test/layout/testdata/private_names.py", dir))
	require.Zero(t, out.Exit, out)
	return out.Stdout
}

func TestPrivateNamesOfCoreStandOnlyInTheGate(t *testing.T) {
	assert.Empty(t, ungatedNames(t, harness.Root(t)+"/collection/ansible_collections/turbod/core/plugins"),
		"use each only in a module of plugin_utils/core, and list it in a Feature there")
}

func TestAPlantedPrivateNameIsFound(t *testing.T) {
	s := harness.NewSandbox(t)
	s.Write("core/listed.py", "F = Feature('f', has('m:T._listed'))\ntask._listed\ntask._unlisted\n")
	s.Write("elsewhere.py", `from ansible._internal import x
task._listed
getattr(task, "_role")
vars(task)["_uuid"]
class Plugin(Base):
    def run(self):
        self._mine = self._inherited
`)
	assert.Equal(t, `core/listed.py:3: _unlisted
elsewhere.py:1: _internal
elsewhere.py:2: _listed
elsewhere.py:3: _role
elsewhere.py:4: _uuid
elsewhere.py:7: _inherited
`, ungatedNames(t, s.Work))
}
