package faults

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/test/harness"
)

func TestAnnouncedModulesAreWarmedAndNeverRun(t *testing.T) {
	t.Parallel()
	env := harness.Env(t, "old")
	ping, file := env.Payload(t, harness.Module{Name: "ansible.builtin.ping"}), env.Payload(t, harness.Module{Name: "ansible.builtin.file"})
	code, err := ansiballz.Parse([]byte(file.Text(nil)))
	require.NoError(t, err)
	announce := func(s *harness.Sandbox, call harness.Call) harness.Output {
		text := ping.Text(nil) + "\n"
		for _, line := range []string{"ansible.modules.broken AAAA", "ansible_collections.a.b.plugins.modules.foreign %s", code.FQN + " %s"} {
			text += ansiballz.UpcomingPrefix + strings.Replace(line, "%s", string(code.Zip), 1) + "\n"
		}
		call.Payload, call.Stdin = ping, true
		cmd := s.CallCommand(call)
		cmd.Stdin = strings.NewReader(text)
		return s.Run(cmd)
	}
	warmed := func(s *harness.Sandbox) (modules []string) {
		for _, event := range s.Events(protocol.EventWarmup) {
			modules = append(modules, event.Module)
		}
		return modules
	}

	s := harness.NewSandbox(t)
	s.Setenv("TURBO_TTL", "10m")
	stock := s.Call(harness.Call{Payload: ping, Stdin: true, Stock: true})
	assert.Empty(t, harness.DiffCalls(stock, announce(s, harness.Call{Stock: true})), "Python itself passes over them")
	assert.Empty(t, harness.DiffCalls(stock, announce(s, harness.Call{})))
	s.WaitFor("the announced module's warm-up", func() bool { return len(warmed(s)) > 1 })
	assert.Equal(t, 1, s.List()[0].Calls)
	made := s.Call(harness.Call{Payload: file, Args: harness.Args{"path": s.Path("made"), "state": "directory"}})
	assert.Equal(t, true, made.JSON(t)["changed"])
	assert.Equal(t, []string{"ansible.builtin.ping", "ansible.builtin.file"}, warmed(s), "its own call should need no warm-up")

	brief := harness.NewSandbox(t)
	assert.Zero(t, announce(brief, harness.Call{Environ: []string{"TURBO_TTL=1"}}).Exit)
	brief.WaitGone()
	assert.Equal(t, []string{"ansible.builtin.ping"}, warmed(brief), "a daemon that leaves before the next task")
}
