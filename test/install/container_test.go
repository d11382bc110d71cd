//go:build backends

package install

import (
	_ "embed"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

//go:embed testdata/init.py
var initSource string

// enterContainer runs as PID 1 of new PID and mount namespaces. It leaves only /tmp writable, and
// takes a uid that has no passwd entry. A user namespace gives it that uid, because another real
// user might be unable to read this user's Python.
const enterContainer = `
mount --bind /tmp /tmp
mount -o remount,bind,ro /
exec unshare --map-user=1000770000 --map-group=0 "$@"
`

func TestAContainerIsLeftWithNoZombieWorkers(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "new")
	playbook := s.Write("site.yml", `
- hosts: localhost
  gather_facts: false
  tasks:
    - setup: {gather_subset: "!all,!min,env"}
    - copy: {content: hello, dest: data/file}
    - name: a worker that is killed, and leaves an orphan
      shell: kill -9 $PPID
      ignore_errors: true
    - assert: {that: "'HOME' not in ansible_facts.env"}
`)
	cmd := s.Command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-ec", enterContainer, "sh",
		env.Python, s.Write("init.py", initSource), "turbod", "run", "ansible-playbook", playbook)
	cmd.Env = s.Environ("HOME", "PATH="+harness.Bin(t)+":"+env.Dir+"/bin:/usr/bin:/bin", "TURBO_STRICT=1", "TURBO_TTL=3",
		"ANSIBLE_HOME="+s.Tmp+"/ansible") // Ansible itself needs a directory that it can write to.
	out := s.Run(cmd)
	require.Zero(t, out.Exit, "%v", out)

	seen := out.JSON(t)
	assert.EqualValues(t, 1, seen["pid"])
	assert.Equal(t, false, seen["in_passwd"])
	assert.Equal(t, false, seen["root_is_writable"])
	assert.Empty(t, seen["live"])
	// Only PID 1 can reap a daemon itself. Each run had one, or more if the machine was slow.
	zombies := seen["zombies"].([]any)
	assert.GreaterOrEqual(t, len(zombies), 2)
	for _, name := range zombies {
		assert.Equal(t, "turbod", name)
	}
}
