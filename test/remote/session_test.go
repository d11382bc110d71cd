//go:build backends

package remote

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

const sessionTasks = `
- {name: at first, shell: &look 'echo "$(id -Gn) $(umask) $FROM_SCRIPT $FROM_SYSTEM"'}
- {name: the other user at first, shell: *look, become: true, become_user: app}
- shell: groupadd late; usermod -aG late deploy; usermod -aG late app; echo FROM_SYSTEM=system >>/etc/environment
  become: true
- {name: on the same connection, shell: *look}
- {name: a new sudo, shell: *look, become: true, become_user: app}
- meta: reset_connection
- {name: on a new connection, shell: *look}
- shell: echo 'umask 027; . ~/more' >~/.bashrc; echo 'export FROM_SCRIPT=one' >~/more
- {name: a login script, shell: *look}
- shell: echo 'export FROM_SCRIPT=two' >~/more
- {name: a file that it reads, shell: *look}
- shell: rm ~/.bashrc
- {name: no login script, shell: *look}
- {shell: "echo 'deploy ALL=(ALL:ALL) ALL' >/etc/sudoers.d/test", become: true}
- {name: sudo is taken away, ping: , become: true, ignore_errors: true}
`

func TestEachTaskSeesWhatANewSessionWould(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			return s.succeed(harness.Playbook{Env: env, Tasks: sessionTasks, Pipelining: env.Core < 19})
		})
		for name, want := range map[string]string{
			"on the same connection": "deploy 0022  ",
			"on a new connection":    "deploy late 0022  system",
			"a login script":         "deploy late 0027 one system",
			"a file that it reads":   "deploy late 0027 two system",
			"no login script":        "deploy late 0022  system",
		} {
			assert.Equal(t, want, played.Task(name).Result["stdout"], name)
		}
		assert.Contains(t, played.Task("a new sudo").Result["stdout"], "app late")
		assert.Equal(t, "failed", played.Task("sudo is taken away").Status)
		s.assertWarm(13)
	})
}

func TestASessionThatStartedAheadRunsTheModule(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, true)
		s.shell(`echo 'echo "$BASH_EXECUTION_STRING" >>~/sessions' >/home/deploy/.bashrc`)
		played := s.succeed(harness.Playbook{Env: env, Tasks: `
- ping:
- shell: ": >~/sessions"
- {name: plain, shell: 'echo "$AWKWARD"; ls /proc/self/fd', environment: {AWKWARD: "a 'b'\n$c"}}
- {name: sudo, shell: 'id -un; ls /proc/self/fd', become: true}
`})
		assert.Equal(t, "a 'b'\n$c\n0\n1\n2\n3", played.Task("plain").Result["stdout"])
		assert.Equal(t, "root\n0\n1\n2\n3", played.Task("sudo").Result["stdout"])
		assert.Regexp(t, `^.*--turbod-standby.*\n.*BECOME-SUCCESS.*$`, s.shell("cat /home/deploy/sessions"), "one login script for each module")
		s.assertWarm(4)
	})
}

// configureSSHD adds lines to the host's sshd_config, and restarts the host.
func (s *site) configureSSHD(lines string) {
	path := filepath.Join(s.host.Dir, "sshd_config")
	s.Write(path, s.Read(path)+lines+"\n")
	require.NoError(s.t, s.host.Restart())
}

func TestAnyLoginShellAndItsNoiseWork(t *testing.T) {
	t.Parallel()
	scripts := map[string][2]string{
		"bash": {".bashrc", "sleep 0.3; echo noise; echo noise >&2; export FROM_SCRIPT=bash"},
		"zsh":  {".zshenv", "echo noise; export FROM_SCRIPT=zsh"},
		"tcsh": {".cshrc", "echo noise; setenv FROM_SCRIPT tcsh"},
		"fish": {".config/fish/config.fish", "echo noise; set -x FROM_SCRIPT fish"},
		"dash": {".profile", "export FROM_SCRIPT=unread"},
	}
	book := func(s *site) harness.Playbook {
		book := harness.Playbook{Pipelining: true, Tasks: `
- {name: look, shell: 'echo "$FROM_SCRIPT $SHELL"', environment: {AWKWARD: "a 'b' $c"}}
- {name: sudo, command: id -un, become: true, vars: {ansible_pipelining: false, ansible_ssh_transfer_method: piped}}
`}
		for shell := range scripts {
			book.Inventory += s.line(shell, shell)
		}
		return book
	}
	s, played := asStock(t, func(s *site) *harness.Report {
		s.configureSSHD("Banner /etc/debian_version")
		for shell, script := range scripts {
			s.shell(fmt.Sprintf("useradd -m -s /usr/bin/%[1]s %[1]s; echo '%[1]s ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/%[1]s", shell))
			s.Write(s.host.Path("/home/"+shell+"/"+script[0]), script[1]+"\n")
			s.shell(fmt.Sprintf("chown -R %[1]s /home/%[1]s", shell))
		}
		book := book(s)
		book.Tasks = "- raw: exit\n" + book.Tasks // a banner is shown once
		return s.succeed(book)
	})
	for _, look := range played.All("look") {
		assert.Equal(t, strings.Replace(look.Host, "dash", "", 1)+" /usr/bin/"+look.Host, look.Result["stdout"])
	}
	s.assertWarm(2 * len(scripts))

	verbose := book(s)
	verbose.Args = []string{"-vvvv", "--limit", "zsh"}
	assert.Contains(t, s.succeed(verbose).Stdout, "SSH: EXEC (turbod)")
	s.assertWarm(2)
}

func TestConnectingIsLeftToAnsiblesSSH(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			agent := s.Start(s.Command("ssh-agent", "-D", "-a", s.Dir+"/agent"))
			defer agent.Signal(syscall.SIGTERM)
			s.await(s.Dir + "/agent")
			s.Write("changed_hosts", "test "+s.Read(s.host.KeyFile+".pub"))
			const persist = "-o ControlMaster=auto -o ControlPersist=60s "
			with := func(options string) string { return "ansible_ssh_args='" + options + "'" }
			book := harness.Playbook{
				Env: env, Environ: []string{"SSH_AUTH_SOCK=" + s.Dir + "/agent", "TURBO_STRICT=0"},
				Inventory: s.line("jump", "deploy", with(persist+"-J app@gateway")) +
					s.line("password", "deploy", with(persist+"-o PubkeyAuthentication=no"), "ansible_password="+backend.HostPassword) +
					s.line("wrong_password", "deploy", with(persist+"-o PubkeyAuthentication=no"), "ansible_password=wrong") +
					s.line("unknown_key", "deploy", with(persist+"-o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=yes")) +
					s.line("changed_key", "deploy", with(persist+"-o UserKnownHostsFile=changed_hosts -o StrictHostKeyChecking=yes -o LogLevel=QUIET"),
						"ansible_pipelining=true") +
					s.line("forwarding", "deploy", with(persist+"-A")) +
					s.line("no_persist", "deploy", with("-o ControlMaster=no"), "ansible_pipelining=true") +
					s.line("terminal", "deploy", "ansible_ssh_extra_args=-tt"),
				Tasks: "- {name: agent, shell: 'ssh-add -l 2>&1 || true'}",
			}
			// Ansible has other words for a refused host if it catches ssh between its last read and its exit.
			for attempt := 1; ; attempt++ {
				played := s.play(book)
				if attempt == 3 || !strings.Contains(fmt.Sprint(played.All("agent")), "Broken pipe") {
					return played
				}
			}
		})
		assert.Equal(t, map[string]string{
			"jump": "changed", "password": "changed", "forwarding": "changed", "no_persist": "changed", "terminal": "changed",
			"wrong_password": "unreachable", "unknown_key": "unreachable", "changed_key": "unreachable",
		}, statuses(played.All("agent")))
		for _, result := range played.All("agent") {
			assert.Equal(t, result.Host == "forwarding", result.Result["stdout"] == "The agent has no identities.", result.Host)
		}
		r := s.report()
		for _, host := range []string{"jump", "password", "forwarding"} {
			assert.Equal(t, "link", r.Hosts[host].Route, host)
		}
		assert.GreaterOrEqual(t, r.CallsWarm, 2, "of three logins in a row, the last may wait for its second call: %+v", r.Cold)
		assert.Contains(t, r.Hosts["no_persist"].Reason, "ControlPersist")
		assert.Contains(t, r.Hosts["terminal"].Reason, "terminal")
	})
}

func TestRootKeepsItsLinkUntilANewSessionWouldDiffer(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		return s.succeed(harness.Playbook{Inventory: s.line("web", "root"), Pipelining: true, Tasks: `
- {ping: , loop: [1, 2, 3]}
- shell: groupadd late; usermod -aG late root
- {name: later, command: id -Gn}
- ping:`})
	})
	assert.Equal(t, "root late", played.Task("later").Result["stdout"])
	assert.Equal(t, 3, s.host.Sessions(), "the login's, and two links")
	s.assertWarm(6)
}
