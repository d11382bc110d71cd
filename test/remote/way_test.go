//go:build backends

package remote

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/test/harness"
)

func TestAProgramCanUnmountVarTmpBesideAnAsyncJob(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.shell(`mount -t tmpfs tmpfs /var/tmp; printf '#!/bin/sh\numount /var/tmp && touch /run/done\n' >/etc/relayout; chmod 755 /etc/relayout`)
		return s.succeed(harness.Playbook{Pipelining: true, Tasks: `
- {shell: "until [ -e /run/done ]; do sleep 0.05; done", async: 120, poll: 0, vars: {volatile: [ansible_job_id, results_file]}}
- {command: /etc/relayout, become: true}
`})
	})
	assert.Empty(t, s.report().Cold)
	assert.Positive(t, s.report().CallsWarm)
}

func TestAPlayCanUnmountTheDaemonsDirectories(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.Write("files/unmount.sh", "#!/bin/sh\numount /run/user\n")
		s.shell("mkdir -p /run/user /var/kept/0; mount --bind /var/kept /run/user")
		return s.succeed(harness.Playbook{Plays: `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - ping:
    - {command: "{{ item }}", loop: ["true", umount /run/user, mount --bind /var/kept /run/user]}
    - ping:
    - ansible.posix.mount: {path: /run/user, state: unmounted}
      vars: {ansible_pipelining: true}
    - &again {raw: mount --bind /var/kept /run/user}
    - ping:
    - script: unmount.sh
    - *again
    - {command: findmnt /run/user -no TARGET}
    - {raw: ls -A /home/deploy/.ansible/tmp}
    - {shell: sleep 1; umount /run/user, async: 60, poll: 1, vars: {volatile: [ansible_job_id, results_file]}}
`})
	})
	r := s.report()
	assert.Equal(t, 5, r.CallsWarm)
	require.Len(t, r.Cold, 1)
	assert.Equal(t, protocol.CodeMadeWay, r.Cold[0].Code)
}

func TestACommandCanWriteOverAnIdlePython(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.shell("mkdir -p /var/own/bin; cp /usr/bin/python3 /var/own/bin; ln -s /usr/lib /var/own/lib")
		return s.succeed(harness.Playbook{Pipelining: true, Tasks: `
- &use {ping: , vars: {ansible_python_interpreter: /var/own/bin/python3}}
- {command: cp /usr/bin/python3 /var/own/bin/python3, become: true}
- *use
- {raw: cat /usr/bin/python3 | sudo tee /var/own/bin/python3 >/dev/null}
`})
	})
	s.assertWarm(3)
}

func TestTheLinkCostsTheBuiltinPluginNoSession(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"1", "2"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, true)
			s.configureSSHD("MaxSessions " + limit)
			s.Write("files/script.sh", "#!/bin/sh\n")
			require.NoError(t, os.Truncate(s.Write("large", ""), wire.MaxFile+1))
			book := harness.Playbook{Inventory: s.line("h1", "deploy", "ansible_host=same"), Tasks: `
- ping:
- {name: raw, raw: "true"}
- script: script.sh
- copy: {src: large, dest: ~/large}
- {ping: , environment: {TURBO_MODE: "off", TURBO_STRICT: "0"}}
- ping:
`}
			if limit == "2" { // both at once
				book.Inventory += s.line("h2", "deploy", "ansible_host=same")
				book.Tasks = `
- {ping: , run_once: true}
- {name: raw, raw: "touch /tmp/{{ inventory_hostname }}; until [ -e /tmp/h1 -a -e /tmp/h2 ]; do sleep 0.05; done"}
- ping:
`
			}
			played := s.succeed(book)
			if limit == "1" {
				assert.Equal(t, 1+4+5, s.host.Sessions(), "one to connect, four of the builtin plugin, and a link before and after each")
				assert.Less(t, s.logins(), 1+4, "each link must have gone before the builtin plugin's session")
			} else {
				assert.NotContains(t, played.All("raw")[0].Result["stderr"], "refused")
				assert.Equal(t, 1, s.logins())
			}
			assert.GreaterOrEqual(t, s.report().CallsWarm, 3)
		})
	}
}

func TestTheAgentLeavesTheDisksReserve(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell(`mount -t tmpfs tmpfs /var/tmp; mount -t tmpfs -o size=80m,mode=755 tmpfs /home; install -d -o deploy /home/deploy
		head -c 50m /dev/zero >/home/filler`)
	book := onePing
	book.Environ = []string{"TURBO_STRICT=0"}
	s.succeed(book)
	assert.Contains(t, s.report().Hosts["web"].Reason, "is full")

	s.shell(`old=/home/deploy/.turbod-agent/old; install -d -o deploy ${old%/*} $old; mv /home/filler $old; touch -d '1 hour ago' $old`)
	s.succeed(book)
	s.assertWarm(1)
	assert.Len(t, s.agentFiles(), 2, "an old build gives up its room")

	s.awaitNoLinks()
	s.shell("head -c 55m /dev/zero >/home/filler")
	s.succeed(book)
	assert.Equal(t, protocol.CodeAgentInstall, s.report().Hosts["web"].Code)
	assert.Empty(t, s.agentFiles(), "and so does this one")
}

func TestTheAgentDoesNotStayInMemoryThatIsShort(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell(`mount -t tmpfs tmpfs /var/tmp; mount -t tmpfs -o mode=755 tmpfs /home; install -d -o deploy /home/deploy
		printf 'MemTotal: 524288 kB\nMemAvailable: 235520 kB\n' >/var/meminfo; mount --bind /var/meminfo /proc/meminfo`)
	book := onePing
	book.Environ = []string{"TURBO_STRICT=0"}
	s.succeed(book)
	assert.Equal(t, protocol.CodeLowMemory, s.report().Hosts["web"].Code)
	assert.Empty(t, s.agentFiles())
}
