package run

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

const (
	ownAction = `from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"msg": "own action"}
`
	ownLookup = `from ansible.plugins.lookup import LookupBase
DOCUMENTATION = "{name: own, options: {word: {default: own lookup}}}"
class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        self.set_options(direct=options)
        return [self.get_option("word")]
`
	ownFilters = "class FilterModule:\n    def filters(self):\n        return {%q: lambda _: 'own filter'}\n"
)

// overrides replace builtin plugins of every kind.
var overrides = map[string]string{
	"action_plugins/copy.py":    ownAction,
	"action_plugins/command.py": ownAction,
	"lookup_plugins/env.py":     ownLookup,
	"lookup_plugins/pipe.py":    ownLookup,
	"filter_plugins/core.py":    fmt.Sprintf(ownFilters, "basename"),
	"test_plugins/core.py":      "class TestModule:\n    def tests(self):\n        return {'match': lambda *_: True}\n",
	"library/ping.py":           "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json(ping='own module')\n",
	"become_plugins/sudo.py": `from ansible.plugins.become import BecomeBase
DOCUMENTATION = "{name: sudo, options: {become_user: {default: root}, become_pass: {}}}"
class BecomeModule(BecomeBase):
    name = "sudo"
`,
	"shell_plugins/sh.py":         "from ansible.plugins.shell.sh import *\n",
	"connection_plugins/local.py": "from ansible.plugins.connection.local import *\n",
}

const (
	usesBuiltins = `
    - {name: builtins, debug: {msg: "{{ lookup('env', 'WORD') }} {{ 'a/b' | basename }} {{ 'a' is match('b') }}"}}
    - {name: builtin module, ping: }
    - {name: claimed, command: "true"} # Ansible itself loads this action, so it stays.
`
	usesOverrides = `
    - {name: action, copy: {content: text, dest: "{{ data }}/copied"}}
    - {name: lookup, debug: {msg: "{{ lookup('env', 'WORD') }}"}}
    - {name: new lookup, debug: {msg: "{{ lookup('pipe', 'true') }}"}}
    - {name: jinja, debug: {msg: "{{ 'a/b' | basename }} {{ 'a' is match('b') }}"}}
    - {name: module, ping: }
    - {name: still claimed, command: "true"}
`
)

func TestAPluginThatComesLaterReplacesTheBuiltinAsInStock(t *testing.T) {
	t.Parallel()
	const play = "- hosts: localhost\n  gather_facts: false\n  tasks:"
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		var reports []*harness.Report
		for _, way := range []harness.Way{harness.Stock, harness.Run} {
			s := harness.NewSandbox(t)
			s.Setenv("WORD", "builtin")
			for name, text := range overrides {
				s.Write("roles/own/"+name, text)
			}
			s.Write("roles/own/tasks/main.yml", usesOverrides)
			s.Write("more/lookup_plugins/file.py", ownLookup)
			s.Write("more/book.yml", play+usesOverrides+`    - {name: playbook's, debug: {msg: "{{ lookup('file', 'none') }}"}}`)
			reports = append(reports, s.Play(harness.Playbook{
				Env: env, Way: way, Plays: play + usesBuiltins + "    - include_role: {name: own}\n- import_playbook: more/book.yml\n",
			}))
		}
		assert.Empty(t, harness.Diff(reports[0], reports[1]))
		assert.Equal(t, "own action", reports[1].All("action")[0].Result["msg"])
		assert.Equal(t, "own lookup", reports[1].All("lookup")[0].Result["msg"])
	})
}

func TestAPluginThatATaskWritesIsFoundAsInStock(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		var reports []*harness.Report
		for _, way := range []harness.Way{harness.Stock, harness.Run} {
			s := harness.NewSandbox(t)
			s.Write("lookup_plugins/.keep", "")
			s.Write("new/lookup_plugins/env.py", ownLookup)
			s.Write("filter_plugins/.keep", "")
			s.Write("new/filter_plugins/new.py", fmt.Sprintf(ownFilters, "new"))
			reports = append(reports, s.Play(harness.Playbook{Env: env, Way: way, Tasks: `
- debug: {msg: "{{ lookup('env', 'NOTHING') }}"}
- command: cp -r new/. .
- {name: lookup, debug: {msg: "{{ lookup('env', 'NOTHING') }}"}}
- {name: filter, debug: {msg: "{{ 1 | new }}"}, ignore_errors: true}
`}))
		}
		assert.Empty(t, harness.Diff(reports[0], reports[1]))
		assert.Equal(t, "own lookup", reports[1].Task("lookup").Result["msg"])
	})
}

func TestBuiltinFiltersAreLoadedOnce(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		for _, way := range []harness.Way{harness.Stock, harness.Run} {
			s := harness.NewSandbox(t)
			s.Write("action_plugins/loads.py", `import sys
from ansible.plugins import action
class ActionModule(action.ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"loaded": any(name.startswith("ansible.plugins.filter.") and "mathstuff" in name for name in sys.modules)}
`)
			report := s.Play(harness.Playbook{Env: env, Way: way, Tasks: `- {name: loads, loads: {}}`})
			assert.Equal(t, way == harness.Run, report.Task("loads").Result["loaded"])
		}
	})
}
