package imports

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

var warmWays = []harness.Way{harness.Interpreter, harness.Run}

// install adds the real module acme.demo.NAME, which returns source's variable
// "value" and then runs its argument "then". before precedes the import of source.
func (b box) install(p place, name, before, source string) {
	module := harness.Module{Name: "acme.demo." + name}
	statement := "import " + name + " as source"
	if source = b.counted(name) + source + "\n"; p == helper {
		statement, module.Utils = "from ..module_utils "+statement, map[string]string{name + ".py": source}
	} else {
		b.Write("site/"+name+".py", source)
	}
	module.Source = "import os, sys\nfrom ansible.module_utils.basic import AnsibleModule\n" + before + "\n" + statement + `
module = AnsibleModule(dict(then=dict(default="")))
value = source.value
exec(module.params["then"])
module.exit_json(value=value)
`
	b.Install(module)
}

// forBothPlaces repeats tasks with each place for PLACE.
func forBothPlaces(tasks string) string {
	return strings.ReplaceAll(tasks, "PLACE", string(helper)) + strings.ReplaceAll(tasks, "PLACE", string(library))
}

// values returns what the tasks of one name gave, with each item of a loop.
func values(report *harness.Report, name string) (found []any) {
	for _, task := range report.All(name) {
		items, isLoop := task.Result["results"].([]any)
		if !isLoop {
			items = []any{task.Result}
		}
		for _, item := range items {
			found = append(found, item.(map[string]any)["value"])
		}
	}
	return found
}

var importTasks = `
- {name: PLACE path, acme.demo.PLACE_path: {then: "open('PLACE.flag', 'w')"}, loop: [1, 2]}
- {name: PLACE uuid, acme.demo.PLACE_uuid: , loop: [1, 2]}
- {name: PLACE variable, acme.demo.PLACE_variable: , loop: [[a, p1], [a, p2], [b, p3]], environment: {X: "{{ item[0] }}", PGPASSWORD: "{{ item[1] }}"}}
- {name: PLACE prepared, acme.demo.PLACE_prepared: , environment: {X: a}}
- {name: PLACE copy, acme.demo.PLACE_variable: {then: "os.environ = os.environ.copy(); os.fork() and sys.exit(0)"}, environment: {X: a}}
- name: PLACE nested
  acme.demo.PLACE_variable: {then: "import subprocess; value = subprocess.getoutput('{{ inner_python }} inner.py')"}
  environment: {X: a, TURBO_MAX_WORKERS: 1}
`

func TestEachTaskOfAPlaybookSeesItsOwnImports(t *testing.T) {
	t.Parallel()
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			t.Parallel()
			b, env := newBox(t), harness.Env(t, "old")
			b.Write("inner.py", string(b.payload(call{name: "inner", code: `print("inner ran")`})))
			b.Write("site/shared.py", "import os\nvalue = os.getenv('X')")
			for _, p := range []place{helper, library} {
				b.install(p, string(p)+"_path", "", fmt.Sprintf("value = os.path.exists(%q)", b.Path(string(p)+".flag")))
				b.install(p, string(p)+"_uuid", "", "import uuid\nvalue = str(uuid.uuid4())")
				b.install(p, string(p)+"_variable", "import shared", "value = os.getenv('X')")
				b.install(p, string(p)+"_prepared", "os.environ['X']='1'\nimport shared", "from shared import value")
			}
			inner := "TURBO_STRICT=1 TURBO_PYTHON=" + env.Python + " " + harness.Client(t)
			report := b.Play(harness.Playbook{
				Env: env, Way: way, Pipelining: true, Tasks: forBothPlaces(importTasks), Vars: map[string]any{"inner_python": inner},
			})
			for _, p := range []string{string(helper), string(library)} {
				assert.Equal(t, []any{false, true}, values(report, p+" path"))
				uuids := values(report, p+" uuid")
				require.Len(t, uuids, 2)
				assert.NotEqual(t, uuids[0], uuids[1])
				assert.Equal(t, []any{"a", "a", "b"}, values(report, p+" variable"))
				assert.Equal(t, []any{"1"}, values(report, p+" prepared"))
				assert.Equal(t, []any{"a"}, values(report, p+" copy"))
				assert.Equal(t, []any{"inner ran"}, values(report, p+" nested"))
			}
			if way == harness.Interpreter { // Under "turbod run", warming ahead imports too.
				assert.Equal(t, 2, b.imports("helper_variable"), "once for each value of the variable that it read")
			}
		})
	}
}

func TestAnInterpreterScriptsSettingsAndPerItemVariablesInAPlaybook(t *testing.T) {
	t.Parallel()
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			t.Parallel()
			b, env := newBox(t), harness.Env(t, "old")
			b.Write("settings", "export WORD=old\n")
			script := b.Write("python", "#!/bin/sh\n. "+b.Path("settings")+"\nexec "+env.Python+" \"$@\"\n")
			report := b.Play(harness.Playbook{Env: env, Way: way, Python: script, Pipelining: true, Tasks: `
- name: words
  shell: echo $WORD $PGPASSWORD; echo export WORD={{ item }} >` + b.Path("settings") + `
  environment: {PGPASSWORD: "for-{{ item }}"}
  loop: [a, b, c]`})
			var said []any
			for _, item := range report.Task("words").Result["results"].([]any) {
				said = append(said, item.(map[string]any)["stdout"])
			}
			assert.Equal(t, []any{"old for-a", "a for-b", "b for-c"}, said)
			assert.Len(t, b.Events(protocol.EventWarmup), 1, "one template serves every item")
		})
	}
}

func TestAnInterpreterScriptFiltersTheOutputAndSeesTheStatus(t *testing.T) {
	t.Parallel()
	for way, pipelining := range map[harness.Way]bool{harness.Stock: false, harness.Interpreter: false, harness.Run: true} {
		t.Run(way.String(), func(t *testing.T) {
			t.Parallel()
			b, env := newBox(t), harness.Env(t, "old")
			script := b.Write("python", "#!/bin/sh\n{ "+env.Python+` "$@"; echo $? $# >>`+b.Path("statuses")+"; } | sed s/secret/hidden/g\n")
			report := b.Play(harness.Playbook{Env: env, Way: way, Python: script, Pipelining: pipelining, Tasks: `
- {name: echo, command: echo secret}
- {command: "false", ignore_errors: true}`})
			assert.Equal(t, "hidden", report.Task("echo").Result["stdout"])
			assert.Equal(t, map[bool]string{true: "0 0\n1 0\n", false: "0 1\n1 1\n"}[pipelining], b.Read("statuses"))
			assert.Equal(t, way != harness.Stock, len(b.Events(protocol.EventWarmup)) > 0)
		})
	}
}

func TestCoresOwnImportsTieATemplateToNoDirectory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	facts := harness.Env(t, "new").Payload(t, harness.Module{Name: "ansible.builtin.setup"})
	for _, dir := range []string{b.Work, b.Data} {
		cmd := b.CallCommand(harness.Call{Payload: facts, Args: harness.Args{"gather_subset": "!all,!min,platform"}})
		cmd.Dir = dir
		assert.Contains(t, b.Run(cmd).Stdout, "ansible_nodename")
	}
	assert.Len(t, b.Events(protocol.EventWarmup), 1)
	assert.Empty(t, b.Events(protocol.EventDegraded))
}

func TestASimpleBuiltinModulesFirstTemplateLacksNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	ping := harness.Env(t, "new").Payload(t, harness.Module{Name: "ansible.builtin.ping"})
	templates := map[int]bool{}
	for range 4 {
		assert.Contains(t, b.Run(b.CallCommand(harness.Call{Payload: ping})).Stdout, "pong")
		for _, process := range b.inspect("ansible.builtin").Processes {
			if process.Role == protocol.RoleTemplate {
				templates[process.PID] = true
			}
		}
	}
	assert.Len(t, templates, 1, "a successor was made for late imports")
}
