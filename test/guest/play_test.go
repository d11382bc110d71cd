//go:build backends

package guest

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// A machine is a host with turbod in /var/turbod, and a /tmp and /var/data that can be unmounted.
type machine struct {
	*backend.Host
	t *testing.T
}

func newMachine(t *testing.T, shared ...string) machine {
	m := machine{backend.Must(t, func() (*backend.Host, error) { return backend.StartHostSharing(append(shared, harness.Bin(t))...) }), t}
	m.shell(fmt.Sprintf(`mkdir /var/turbod /var/data /var/keys
cp %s %s /var/turbod
cp %[3]s/client.pub %[3]s/host /var/keys
mount -t tmpfs tmpfs /tmp
ln -s /var/keys %[3]s
mount -t tmpfs tmpfs /var/data
python3 -m venv --copies --without-pip /var/data`, harness.Turbod(t), harness.Client(t), m.Dir))
	return m
}

func (m machine) shell(script string) string {
	m.t.Helper()
	out, err := m.Shell(script)
	require.NoError(m.t, err)
	return out
}

func play(t *testing.T) string {
	text, err := os.ReadFile("testdata/play.yml")
	require.NoError(t, err)
	return string(text)
}

// The controller is not root, and reaches root through sudo.
func TestIdleDaemonsMakeWayForAccountsAndMounts(t *testing.T) {
	t.Parallel()
	env := harness.Env(t, "new")
	for way, prefix := range map[string]string{"stock": "", "interpreter": "", "run": "/var/turbod/turbod run"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, env.Dir)
			require.NoError(t, os.WriteFile(m.Path("/var/play.yml"), []byte(play(t)), 0o644))
			// Ansible itself keeps files open in its temporary directory.
			m.shell(fmt.Sprintf(`cd / && runuser -u deploy -- env HOME=/home/deploy LANG=C.UTF-8 TMPDIR=/var/tmp ANSIBLE_PIPELINING=true \
				%s %s -i localhost, -c local -e way=%s /var/play.yml`, prefix, env.Program("ansible-playbook"), way))
		})
	}
}

func TestRootsDaemonLeavesTmpFree(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	ping := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.ping"})
	require.NoError(t, os.WriteFile(m.Path("/var/ping.py"), []byte(ping.Text(nil)), 0o644))
	assert.Contains(t, m.shell("TURBO_STRICT=1 TURBO_TTL=10m TURBO_PYTHON=/usr/bin/python3 /var/turbod/turbo-client </var/ping.py"), "pong")
	m.shell("umount /tmp")
	assert.Contains(t, m.shell("/var/turbod/turbod stop --all"), "stopped")
}

func TestIdleDaemonsMakeWayOverTheLink(t *testing.T) {
	t.Parallel()
	m, s := newMachine(t), harness.NewSandbox(t)
	cmd, _ := s.PlayCommand(harness.Playbook{
		Env: harness.Env(t, "new"), Way: harness.Run, Pipelining: true, Plays: play(t), Vars: map[string]any{"way": "link"},
		Inventory: m.InventoryLine("web", "deploy", m.Port), Environ: []string{"TURBO_SSH=1", "ANSIBLE_REMOTE_TMP"},
	})
	out := s.Run(cmd)
	assert.Zero(t, out.Exit, out)
}
