//go:build backends

package ops

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestAPlaybookUnderSystemdSocketActivate(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	socket := s.RuntimeDir + "/ansible.builtin.sock"
	daemon := s.Start(s.Command("systemd-socket-activate", "-l", socket, "-E", "TURBO_RUNTIME_DIR",
		harness.Turbod(t), "serve", "--collection", "ansible.builtin", "--ttl", "10m"))
	s.WaitFor("the socket", func() bool { return strings.Contains(daemon.Stderr(), "Listening on") })
	report := s.Play(harness.Playbook{Env: harness.Env(t, "old"), Way: harness.Interpreter, Pipelining: true, Tasks: `
- ping:
- name: env
  command: env
`})
	assert.Contains(t, report.Task("env").Result["stdout"], "PATH=")
	assert.NotContains(t, report.Task("env").Result["stdout"], "LISTEN_")
	list := s.List()
	require.Len(t, list, 1)
	assert.Equal(t, daemon.PID, list[0].PID)
	assert.Equal(t, 2, list[0].Calls)
	require.Zero(t, s.Turbod("stop", "--all").Exit)
	assert.Zero(t, daemon.Wait().Exit)
	assert.FileExists(t, socket)
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	for _, unit := range []string{"turbod@.socket", "turbod@.service"} {
		text := s.Read(harness.Root(t) + "/packaging/systemd/" + unit)
		s.Write(unit, strings.ReplaceAll(text, "/usr/bin/turbod", harness.Turbod(t)))
	}
	cmd := s.Command("systemd-analyze", "verify", "--user", "--man=no", "turbod@kubernetes.core.socket", "turbod@kubernetes.core.service")
	cmd.Env = s.Environ("XDG_RUNTIME_DIR="+s.RuntimeDir, "SYSTEMD_UNIT_PATH="+s.Work+":")
	out := s.Run(cmd)
	assert.Zero(t, out.Exit, out)
	assert.NotContains(t, out.Stdout+out.Stderr, "turbod@") // a directive that it ignores is only a warning
}
