package compat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/daemon/python"
	"turbod/test/harness"
)

func TestPluginsRolesAndPythonNamesRemain(t *testing.T) {
	t.Parallel()
	s, root := newSandbox(t), harness.Root(t)
	_, err := python.Install(s.Work)
	require.NoError(t, err)
	cmd := s.Command(harness.Env(t, "old").Python, append([]string{"-B", root + "/test/compat/testdata/find_names.py"}, promised(t, "names")...)...)
	cmd.Env = s.Environ("PYTHONPATH="+s.Work, "ANSIBLE_COLLECTIONS_PATH="+root+"/collection", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=no")
	out := s.Run(cmd)
	require.Zero(t, out.Exit, out)
	assertKept(t, "names", strings.Split(strings.TrimSpace(out.Stdout), "\n"))
}
