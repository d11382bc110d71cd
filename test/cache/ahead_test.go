package cache

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// warmed is a condition: the log of a collection's daemon shows a template of this module.
func (p *project) warmed(collection, module string) string {
	return fmt.Sprintf(`lookup('file', '%s/%s.log', errors='ignore') | default('', true) is search('warmup.*%[2]s.%s\\b')`, p.RuntimeDir, collection, module)
}

func TestLaterTasksAreWarmedAhead(t *testing.T) {
	t.Parallel()
	checkWarmingAhead(t, "new")
}

func checkWarmingAhead(t *testing.T, env string) {
	p := newProject(t, env)
	for _, name := range []string{"edited", "skipped"} {
		p.Write(inCollection(name, module), manifest("from ..module_utils.helper import value"))
		p.Write(inCollection(name, helper), says("old"))
	}
	p.Write("included.yml", "- stat: {path: /}\n")
	// The play cannot pass its first task unless the modules of later ones are warmed meanwhile.
	report := p.play(harness.Run, harness.Playbook{Tasks: waitTask(p.warmed("test.edited", "m")+" and "+p.warmed("ansible.builtin", "stat")) + `
- test.skipped.m: {}
  when: false
- {dnf: {name: tree}, when: false}
- copy: {content: "value = 'new'", dest: ` + p.Path(inCollection("edited", helper)) + `}
- {name: edited, test.edited.m: {}}
- include_tasks: included.yml
`})
	assert.Equal(t, "new", report.Task("edited").Result["value"], "the task got the payload from before the edit")
	assert.NotEmpty(t, p.builds("test/skipped/"), "building runs none of a module's code, so it needs no certainty")
	calls := map[string]int{}
	for _, daemon := range p.List() {
		calls[daemon.Collection] = daemon.Calls
	}
	assert.Equal(t, map[string]int{"ansible.builtin": 3, "test.edited": 1}, calls, "a skipped task's imports ran, or a warm-up was counted")
	for _, event := range p.Events(protocol.EventWarmup) {
		assert.NotContains(t, event.Module, "dnf", "a module of core was imported for a task that is skipped")
	}
}

func TestAFileWithATemplatedNameIsWarmedOnceItIsIncluded(t *testing.T) {
	t.Parallel()
	p := newProject(t, "new")
	p.Write("late.yml", waitTask(p.warmed("ansible.builtin", "stat"))+"- stat: {path: /}\n")
	report := p.play(harness.Run, harness.Playbook{Tasks: "- ping:\n" + reported + "- include_tasks: \"{{ 'late' }}.yml\"\n"})
	assert.Equal(t, "ok", report.Task("stat").Status)
}

func TestWarmingFollowsATasksEnvironment(t *testing.T) {
	t.Parallel()
	p := newProject(t, "old")
	tasks := "- ping:\n" + waitTask(p.warmed("ansible.builtin", "stat")) + "- stat: {path: /}\n"
	p.play(harness.Run, harness.Playbook{Plays: `
- hosts: localhost
  gather_facts: false
  environment: {LC_MESSAGES: "{{ 'C' }}"}
  tasks:` + strings.ReplaceAll("\n"+tasks, "\n", "\n    ")})
	var modules []string
	for _, event := range p.Events(protocol.EventWarmup) {
		modules = append(modules, event.Module)
	}
	assert.ElementsMatch(t, []string{"ansible.builtin.ping", "ansible.builtin.stat"}, modules, "each is warmed once, in the right environment")
}

func TestALaterRunWarmsItsFirstModuleWhileAnsibleStarts(t *testing.T) {
	t.Parallel()
	p, _ := newSmallProject(t)
	// With STALL, this stands for an Ansible that has not reached the hook yet.
	p.Write("bin/ansible-playbook", "#!/bin/sh\n${STALL:+exec sleep $STALL}\nexec "+p.env.Program("ansible-playbook")+` "$@"`+"\n")
	p.Write("site.yml", "- hosts: localhost\n  gather_facts: false\n  tasks:"+
		strings.ReplaceAll(waitTask("query('fileglob', '"+p.cache+"/v1/first/*') | length > 0")+"- test.a.m: {}", "\n", "\n    "))
	command := func(password string, environ ...string) *exec.Cmd {
		cmd := p.Command(harness.Turbod(t), "run", "bin/ansible-playbook", "site.yml", "-e", "password="+password)
		cmd.Env = p.Environ(environ...)
		return cmd
	}
	firstRun := func() {
		time.Sleep(60 * time.Millisecond) // Files this young count as changed.
		out := p.Run(command("one"))
		require.Zero(t, out.Exit, out)
		require.Zero(t, p.Turbod("stop", "--all").Exit)
		p.WaitGone()
	}

	firstRun()
	warmups := len(p.Events(protocol.EventWarmup))
	later := p.Start(command("two", "STALL=60"))
	p.WaitFor("a warm-up", func() bool { return len(p.Events(protocol.EventWarmup)) > warmups })
	later.Signal(syscall.SIGTERM)
	later.Wait()

	firstRun()
	p.Write(inCollection("a", helper), says("edited"))
	require.Zero(t, p.Run(command("three", "STALL=1")).Exit)
	assert.Empty(t, p.entries("first"))
	assert.Empty(t, p.Processes(), "the code from before the edit was imported")
}

func TestNothingIsWarmedForARunThatCallsNoLocalDaemon(t *testing.T) {
	t.Parallel()
	p := newProject(t, "old")
	book := harness.Playbook{Tasks: "- ping:"}
	p.play(harness.Run, book)
	require.Zero(t, p.Turbod("stop", "--all").Exit)
	p.WaitGone()

	book.Args = []string{"--syntax-check"}
	p.play(harness.Run, book)
	assert.Empty(t, p.Processes())

	// Another playbook, whose host is not local. It ends before it would connect.
	p.Play(harness.Playbook{
		Env: p.env, Way: harness.Run, Inventory: "far ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1\n",
		Tasks: waitTask("query('fileglob', '"+p.cache+"/v1/payloads/*') | length > 1") + "- meta: end_play\n- stat: {path: /}\n",
	})
	assert.Empty(t, p.Processes())
}

func TestAKilledControllerLeavesNoProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t, "old")
	p.Setenv("TURBO_TTL", "1s")
	// The lookup's process is a child of the task's fork, and that of the controller.
	report := p.Play(harness.Playbook{Env: p.env, Way: harness.Run, MayFail: true, Tasks: `
- ping:
- debug: {msg: "{{ lookup('pipe', 'kill -KILL $(cut -d \" \" -f4 /proc/$PPID/stat) $PPID') }}"}
`})
	assert.NotZero(t, report.Exit+int(report.Signal))
	p.WaitGone()
}
