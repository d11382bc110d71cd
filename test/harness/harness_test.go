package harness_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const echoSource = `
from ansible.module_utils.basic import AnsibleModule
from ansible_collections.acme.demo.plugins.module_utils.helper import WORD

module = AnsibleModule({"text": {}}, supports_check_mode=True)
module.warn("careful")
if module.params["text"] == "raise":
    raise ValueError(module.tmpdir)
module.exit_json(text=module.params["text"], word=WORD, check=module.check_mode)
`

var echo = harness.Module{Name: "acme.demo.echo", Source: echoSource, Utils: map[string]string{"helper.py": "WORD = 'w'\n"}}

func eachEnv(t *testing.T, test func(*testing.T, harness.Environment)) {
	t.Parallel()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.Env(t, name))
		})
	}
}

func TestPayloadTakesAnyArguments(t *testing.T) {
	eachEnv(t, func(t *testing.T, env harness.Environment) {
		const text = "it's \"quoted\" \\ \n é 😀 \x7f"
		s := harness.NewSandbox(t)
		call := harness.Call{Payload: env.Payload(t, echo), Stock: true, Args: harness.Args{"text": text, "_ansible_check_mode": true}}
		fromFile := s.Call(call)
		assert.Subset(t, fromFile.JSON(t), map[string]any{"text": text, "word": "w", "check": true})
		call.Stdin = true
		assert.Empty(t, harness.DiffCalls(fromFile, s.Call(call)))

		call.Args = harness.Args{"text": "raise"}
		raised := s.Call(call)
		assert.Equal(t, 1, raised.Exit)
		assert.NotEmpty(t, harness.DiffCalls(fromFile, raised))
		call.Stdin = false
		assert.Empty(t, harness.DiffCalls(raised, harness.NewSandbox(t).Call(call)))
	})
}

func TestPlaybookReportsEachHost(t *testing.T) {
	eachEnv(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Install(echo)
		report := s.Play(harness.Playbook{Env: env, Hosts: 2, Pipelining: true, MayFail: true, Tasks: `
- name: echo
  acme.demo.echo: {text: "{{ inventory_hostname }}"}
- name: write
  shell: echo hello > {{ data }}/file
  run_once: true
- name: raise
  acme.demo.echo: {text: raise}
`})
		require.Len(t, report.All("echo"), 2, report.Output)
		for _, task := range report.All("echo") {
			assert.Equal(t, task.Host, task.Result["text"])
			assert.Len(t, task.Result["warnings"], 1)
		}
		assert.Equal(t, "changed", report.Task("write").Status)
		assert.Subset(t, report.Task("write").Disk["file"], map[string]any{"content": "hello\n"})
		assert.Len(t, report.Failed(), 2)
		assert.Equal(t, 2, report.Exit)
	})
}

func TestSandboxFindsOnlyItsOwnProcesses(t *testing.T) {
	s, other := harness.NewSandbox(t), harness.NewSandbox(t)
	shell := s.Start(s.Command("sh", "-c", "env -i sleep 60 & wait"))
	s.WaitFor("the shell and its child", func() bool {
		found := s.Processes()
		return len(found) == 2 && len(found[0].Environ)*len(found[1].Environ) == 0
	})
	assert.Empty(t, other.Processes())
	found := s.Processes()
	shell.Signal(syscall.SIGKILL)
	for _, p := range found {
		p.Signal(syscall.SIGKILL)
	}
	assert.Equal(t, syscall.SIGKILL, shell.Wait().Signal)
	s.WaitGone()
}
