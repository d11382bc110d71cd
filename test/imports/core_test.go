package imports

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
)

func TestACoreWithStateThatCannotBeResetGetsForkedWorkers(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Setenv("TURBO_MODE", "resident")
	withCore := func(store string) call {
		return call{
			top:  "from ansible.module_utils.common import warnings\nfrom . import kept",
			code: "warnings." + store + ".append(0); kept.calls.append(0); print(len(warnings." + store + "), len(kept.calls))",
			files: map[string]string{
				"kept.py":                                 "calls = []\n",
				"ansible/module_utils/basic.py":           "\n_ANSIBLE_ARGS = None\nclass AnsibleModule: pass\n",
				"ansible/module_utils/common/__init__.py": "",
				"ansible/module_utils/common/warnings.py": "\n" + store + " = []\n_global_deprecations = []\n",
				"ansible/module_utils/distro/_distro.py":  "\n_distro = LinuxDistribution()\n",
			},
		}
	}
	known, renamed := withCore("_global_warnings"), withCore("_renamed")
	require.Equal(t, []string{"1 1", "1 2"}, []string{b.printed(known), b.printed(known)})
	assert.Empty(t, b.losses(protocol.CodeUnknownCoreState))

	assert.Equal(t, []string{"1 1", "1 1"}, []string{b.printed(renamed), b.printed(renamed)})
	assert.Contains(t, strings.Join(b.losses(protocol.CodeUnknownCoreState), "\n"), "common.warnings._global_warnings")
	assert.Equal(t, "1 3", b.printed(known), "the resident worker has gone")
}
