//go:build backends

package remote

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// logins is not exact under MaxSessions 1. If a busy sshd reads one session's end and the next one's start
// together, it refuses that one, and ssh logs in anew. Plain ssh has that race too.
func (s *site) logins() int {
	return strings.Count(s.Read(s.host.Dir+"/sshd.log"), "Accepted publickey")
}

func TestAResetFreesTheOldLoginsAccount(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, _ := asStock(t, func(s *site) *harness.Report {
			return s.succeed(harness.Playbook{Env: env, Environ: []string{"TURBO_TTL=10m"}, Inventory: s.line("web", "app"), Tasks: `
- ping:
- meta: reset_connection
- set_fact: {ansible_user: root}
- {name: remove, raw: userdel app}
`})
		})
		s.assertWarm(1)
	})
}

func TestAMasterThatATaskStopsTakesItsLinkAlong(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.succeed(harness.Playbook{
		Pipelining: true, Inventory: s.line("web", "app", "ansible_control_path="+s.Dir+"/%%r"), Environ: []string{"TURBO_TTL=10m"},
		Tasks: `
- ping:
- {raw: "ssh -F /dev/null -S {{ sandbox }}/app -O stop web", delegate_to: localhost}
- {raw: userdel app, vars: {ansible_user: root}}
`})
	s.assertWarm(1)
}

func TestTasksGoWhereSSHsConfigurationNowSays(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		line := func(name, config string) string {
			path := s.Write(name+".conf", config+"Host *\n"+s.Read(s.host.ClientConfig)+"User deploy\n")
			return fmt.Sprintf("%s ansible_connection=ssh ansible_ssh_common_args='-F %s' ansible_control_path=%s/%[1]s-%%%%r\n", name, path, s.Dir)
		}
		s.Write("parts/unrelated", "")
		inventory := line("included", "Include "+s.Path("parts")+"/*.conf\n") + line("edited", "") +
			line("asked", "Match exec \"test -e "+s.Path("flag")+"\"\nUser app\n")
		time.Sleep(time.Second) // the time on a younger file proves nothing, and ssh would be asked anyway
		return s.succeed(harness.Playbook{Pipelining: true, Inventory: inventory, Tasks: `
- {name: before, command: id -un}
- {raw: "cd {{ playbook_dir }}; echo User app >parts/new.conf; sed -i 's/User deploy/User app/' edited.conf; touch flag", delegate_to: localhost, run_once: true}
- {name: after, command: id -un}
`})
	})
	for name, want := range map[string]string{"before": "deploy", "after": "app"} {
		for _, result := range played.All(name) {
			assert.Equal(t, want, result.Result["stdout"], result.Host)
		}
	}
	s.assertWarm(6)
}

func TestWhatALoginScriptNoLongerDoesIsUndone(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		s.shell(`for user in deploy app; do echo '. ~/more' >/home/$user/.bashrc; install -o $user /dev/null /home/$user/more; done
			echo "umask 077; ulimit -Sn 512; trap '' HUP INT; exec 7</dev/null" >/home/deploy/more
			echo 'umask 077; ulimit -n 512; renice 5 $$ >/dev/null' >/home/app/more`)
		played := s.succeed(harness.Playbook{Inventory: s.line("soft", "deploy") + s.line("hard", "app"), Environ: []string{"TURBO_STRICT=0"}, Tasks: `
- {name: before, shell: &look 'umask; ulimit -Sn; ulimit -Hn; nice'}
- {name: rewrite, shell: ": >~/more"}
- {name: after, shell: *look}
- {name: inherited, shell: grep SigIgn /proc/self/status; ls /proc/self/fd}
- {name: copy, copy: {content: text, dest: ~/copied}}
`})
		s.WaitFor("the temporary directories to go", func() bool { return s.shell("find /home/*/.ansible/tmp -mindepth 1") == "" })
		return played
	})
	for _, result := range played.All("copy") {
		assert.Equal(t, "0644", result.Result["mode"], result.Host)
	}
	assert.GreaterOrEqual(t, s.report().CallsWarm, 6+2, "a daemon cannot serve a caller with higher limits than its own")
	assert.Equal(t, 2+4, s.host.Sessions(), "what can be undone costs no session, and the rest one for each command until it is gone")
}

func TestALoginScriptThatAlwaysLowersALimitStillRunsWarm(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell("echo 'ulimit -n 512' >/home/deploy/.bashrc")
	s.configureSSHD("MaxSessions 1")
	s.succeed(harness.Playbook{Tasks: `
- {command: "true", loop: "{{ range(30) | list }}"}
- {copy: {content: text, dest: ~/copied}}
- {command: "true", become: true}
`})
	s.assertWarm(30 + 3)
	assert.Equal(t, 1+30+3, s.host.Sessions(), "one to connect, a link for each module, and none to remove a directory")
	assert.Less(t, s.logins(), 10, "each link must have gone before the next")
	assert.Empty(t, s.shell("ls /home/deploy/.ansible/tmp"))
}

func TestAnUnusedLoginEndsAtItsControlPersistTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	persist := func(name, user, time string) string {
		return s.line(name, user, fmt.Sprintf("ansible_ssh_args='-o ControlMaster=auto -o ControlPersist=%s -o ControlPath=%s/%s'", time, s.Dir, name))
	}
	_, wait := s.start(harness.Playbook{
		Pipelining: true, Inventory: persist("brief", "deploy", "4s") + persist("shared", "guarded", "4s") + persist("lasting", "app", "yes"),
		Environ: []string{"TURBO_TTL=10m"},
		Tasks: `
- shell: touch /tmp/{{ inventory_hostname }}; until [ -e /tmp/go ]; do sleep 0.05; done
` + gate("idle") + "- {name: after, command: id -Gn}",
	})
	s.await(s.host.Path("/tmp/shared"))
	other := s.Start(s.Command("ssh", "-F", "/dev/null", "-o", "ProxyCommand=false", "-S", s.Dir+"/shared", "web",
		"touch /tmp/other; until [ -e /tmp/done ]; do sleep 0.2; done"))
	for _, name := range []string{"other", "brief", "lasting"} {
		s.await(s.host.Path("/tmp/" + name))
	}
	s.shell("groupadd late; for user in deploy guarded app; do usermod -aG late $user; done; touch /tmp/go")
	s.pass("idle", func() {
		s.WaitFor("two links to end", func() bool { return len(s.onHost(agentWords)) == 1 })
		s.WaitFor("the login to end", func() bool { return len(s.onHost("sshd: deploy")) == 0 })
	})
	groups := map[string]any{}
	for _, result := range wait().All("after") {
		groups[result.Host] = result.Result["stdout"]
	}
	assert.Equal(t, map[string]any{"brief": "deploy late", "shared": "guarded", "lasting": "app"}, groups)
	s.assertWarm(6)
	s.shell("touch /tmp/done")
	assert.Zero(t, other.Wait().Exit)
}

func TestALinkDoesNotHoldUpTheTimerOfAMasterThatIsNotOurs(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	options := "-o ControlMaster=auto -o ControlPersist=10m -o ControlPath=" + s.Dir + "/earlier"
	book := harness.Playbook{Pipelining: true, Inventory: s.line("web", "deploy", "ansible_ssh_args='"+options+"'"), Tasks: "- raw: 'true'"}
	s.succeed(book)
	book.Environ, book.Tasks = []string{"TURBO_TTL=10m"}, "- ping:\n"+gate("idle")
	_, wait := s.start(book)
	s.pass("idle", func() { s.WaitFor("the link to end", func() bool { return len(s.onHost(agentWords)) == 0 }) })
	wait()
	s.assertWarm(1)
	assert.Equal(t, 1, s.logins())
	assert.NotEmpty(t, s.onHost("sshd: deploy"))
}

func TestAPauseLongerThanControlPersistGetsANewLogin(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		// The link closes first, which would give the master its whole time again.
		return s.succeed(harness.Playbook{
			Pipelining: true, Environ: []string{"TURBO_TTL=3", "ANSIBLE_SSH_ARGS=-o ControlMaster=auto -o ControlPersist=4s"}, Tasks: `
- {shell: groupadd late; usermod -aG late deploy, become: true}
- {raw: sleep 5.5, delegate_to: localhost}
- {name: after, command: id -Gn}
`})
	})
	assert.Equal(t, "deploy late", played.Task("after").Result["stdout"])
	s.assertWarm(2)
}

func TestALoginUserWithNoHomeRunsWarm(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		s.shell("rm -r /home/deploy")
		return s.succeed(harness.Playbook{
			Inventory: s.line("plain", "deploy", "ansible_remote_tmp=/tmp/ansible") + s.line("piped", "deploy", "ansible_pipelining=true"),
			Tasks:     "- {name: where, command: pwd}\n- {name: output, crash: , ignore_errors: true}",
		})
	})
	assert.Equal(t, "/", played.All("where")[0].Result["stdout"])
	s.assertWarm(4)
}

func TestASlowUploadDoesNotCountAgainstBecomesPrompt(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		s.succeed(onePing) // so that the agent need not go the slow way
		require.Zero(t, s.Run(s.Command("sh", "-c", "head -c 1500000 /dev/urandom >large")).Exit)
		slow := backend.Must(t, func() (*slowProxy, error) { return startSlowProxy(s.host.Addr(), 200<<10) })
		line := strings.Replace(s.line("slow", "deploy", "ansible_ssh_timeout=3"), fmt.Sprint("port=", s.proxy.Port), fmt.Sprint("port=", slow.port()), 1)
		return s.succeed(harness.Playbook{Inventory: line, Pipelining: true, Tasks: "- {name: copy, copy: {src: large, dest: /tmp/large}, become: true, vars: {volatile: [checksum, md5sum]}}"})
	})
	assert.Equal(t, "changed", played.Task("copy").Status)
	s.assertWarm(2)
}

func TestAnUploadOutsideTheTasksDirectoryGetsSFTPsUmask(t *testing.T) {
	t.Parallel()
	_, played := asStock(t, func(s *site) *harness.Report {
		config := s.host.Dir + "/sshd_config"
		s.Write(config, strings.Replace(s.Read(config), "sftp-server", "sftp-server -u 077", 1))
		require.NoError(t, s.host.Restart())
		s.Write("action_plugins/upload.py", `from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        self._connection.put_file("/etc/debian_version", "/tmp/uploaded")
        return {}
`)
		return s.succeed(harness.Playbook{Pipelining: true, Tasks: "- ping:\n- upload:\n- {name: mode, raw: stat -c %a /tmp/uploaded}"})
	})
	assert.Equal(t, "600\r\n", played.Task("mode").Result["stdout"])
}
