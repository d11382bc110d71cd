package compat

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// The files whose public names the release's manual gives to authors of collections and adapters.
var documentedPython = []string{
	"collection/ansible_collections/cloud/common/plugins/module_utils/turbo/exceptions.py",
	"collection/ansible_collections/cloud/common/plugins/module_utils/turbo/module.py",
	"collection/ansible_collections/cloud/common/plugins/plugin_utils/turbo/lookup.py",
	"collection/ansible_collections/turbod/core/plugins/connection/local.py",
	"daemon/python/turbod_worker/adapters/__init__.py",
	"daemon/python/turbod_worker/adapters/base.py",
	"daemon/python/turbod_worker/event_loop.py",
	"daemon/python/turbod_worker/payload.py",
}

func (b build) pythonNames(t *testing.T, manual string) []string {
	cmd := exec.Command(harness.Env(t, "old").Python, append([]string{harness.Root(t) + "/test/compat/testdata/names.py", manual}, documentedPython...)...)
	cmd.Dir, cmd.Stderr = b.source, t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Split(string(out), "\n")
}

func TestDocumentedPythonNamesAndRoleVariablesRemain(t *testing.T) {
	t.Parallel()
	manual := release(t).source + "/docs"
	promised := release(t).pythonNames(t, manual)
	require.Subset(t, promised, []string{"module.py AnsibleTurboModule", "base.py Adapter.before_call", "event_loop.py lend", "role turbod_prefix"})
	assertKept(t, promised, today(t).pythonNames(t, manual))
}
