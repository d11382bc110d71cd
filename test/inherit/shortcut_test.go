//go:build backends

package inherit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/backend"
	"turbod/test/harness"
)

// The other routes give each task a shell of its own, which rules the shortcut out.
func TestSudosShortcutChangesNothingThatAModuleInherits(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	host := backend.Must(t, func() (*backend.Host, error) { return backend.StartHostSharing(s.home) })
	_, err := host.Shell(`echo "trap '' USR1 TERM; umask 027; ` + s.home + `/nothing/sh -c true" >/root/.bashrc`)
	assert.NoError(t, err)
	book := harness.Playbook{
		Env: harness.Env(t, "new"), Inventory: host.InventoryLine("web", "root", host.Port),
		Environ: []string{"TURBO_SSH=1", "ANSIBLE_REMOTE_TMP", "ANSIBLE_BECOME_ALLOW_SAME_USER=yes"},
	}
	const task = `probe: {home: HOME}, become: true, vars: {ansible_pipelining: "{{ 'TRAIT' == 'piped' }}"}`
	assert.Empty(t, s.differences(book, task, []string{"first", "plain", "piped"}))
	taken, _ := host.Shell("grep -c turbod-shortcut /var/log/sudo.log")
	assert.Equal(t, "2\n", taken)
}
