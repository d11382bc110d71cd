package unforked

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// planted has changes to a copy of the hook, and the play of leaks.yml that must notice each.
var planted = []struct{ file, old, new, play string }{
	{"core/task_state.py", `_take(loader, "_FILE_CACHE", `, `_take(loader, `, "files that change between reads"},
	{"core/task_state.py", `twin(manager._inventory._inventory)`, `manager._inventory._inventory`, "the implicit localhost is asked for by other names"},
	{"core/listed.py", `isinstance(owner, (dict, list))`, `isinstance(owner, (dict, list, set))`, "templates that change what they are given"},
}

func TestAPlantedLeakIsCaught(t *testing.T) {
	t.Parallel()
	copied := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(copied.Work, os.DirFS(harness.Root(t)+"/collection/ansible_collections/turbod/core/plugins")))
	for _, leak := range planted {
		source := copied.Read("plugin_utils/" + leak.file)
		require.Contains(t, source, leak.old, "%s has changed; plant this leak in another way", leak.file)
		copied.Write("plugin_utils/"+leak.file, strings.Replace(source, leak.old, leak.new, 1))
	}
	hook := copied.Path("vars")
	c := scenario{
		Playbook: harness.Playbook{Env: harness.Env(t, "new"), Plays: plays(t, "leaks.yml")},
		wrapper:  []string{"env", "-u", "PYTHONPATH", "ANSIBLE_VARS_PLUGINS=" + hook, "ANSIBLE_BECOME_PLUGINS=" + hook},
	}
	// Most leaks also fail an assertion of the playbook, which must not hide those that follow.
	c.Plays = strings.ReplaceAll(c.Plays, "  gather_facts: false\n", "  gather_facts: false\n  ignore_errors: true\n")
	found := strings.Join(c.differences(c.run(t, harness.Stock), c.run(t, harness.Run)), "\n")
	for _, leak := range planted {
		assert.Contains(t, found, `the events of "`+leak.play+`"`)
	}
}

func TestATaskInTheWrongProcessIsCaught(t *testing.T) {
	t.Parallel()
	c := scenario{Playbook: harness.Playbook{Env: harness.Env(t, "new"), Inventory: "h1 ansible_connection=local\n", Tasks: `
- {name: needs one, debug: {msg: "{{ counted }}"}}
- {name: needs none, debug: {}, tags: fork}
`}}
	found := c.misplaced(c.run(t, harness.Run))
	require.Len(t, found, 2)
	assert.Contains(t, found[0], "(needs one) on h1 had a fork")
	assert.Contains(t, found[1], "(needs none) on h1 had no fork")
}
