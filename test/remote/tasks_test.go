//go:build backends

package remote

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/link"
	"turbod/test/harness"
)

const everydayTasks = `
- {name: ping, ping: {data: "é ' \\"}}
- name: what a module inherits
  shell: id; pwd; umask; ulimit -n; env | grep -v '^SSH_\|^TURBO_\|^SUDO_COMMAND\|^_=' | sort
- {name: directory, file: {path: "/tmp/{{ inventory_hostname }}", state: directory}}
- {name: template, template: {src: greeting.j2, dest: "/tmp/{{ inventory_hostname }}/greeting", mode: "0644"}}
- {name: fetch, fetch: {src: "/tmp/{{ inventory_hostname }}/greeting", dest: fetched}}
- {name: much output, command: seq -s _ 30000}
- {name: a module that dies, crash: , ignore_errors: true}
- {name: status 255, crash: , environment: {STATUS: 255}, ignore_unreachable: true}
- {name: nothing is left, raw: "ls -A /home/deploy/.ansible/tmp-{{ inventory_hostname }}"}
`

func TestEverydayTasksGiveStocksResults(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			s.Write("templates/greeting.j2", "Hello, {{ inventory_hostname }}\n")
			return s.succeed(harness.Playbook{
				Env: env, Tasks: everydayTasks,
				Inventory: s.line("plain", "deploy") + s.line("piped", "deploy", "ansible_pipelining=true") +
					s.line("sudo", "deploy", "ansible_become=true") + s.line("sudo_piped", "deploy", "ansible_become=true ansible_pipelining=true") +
					"[all:vars]\nansible_remote_tmp=~/.ansible/tmp-{{inventory_hostname}}\n",
			})
		})
		s.assertWarm(4 * 9)
		assert.Equal(t, "Hello, plain\n", s.Read("fetched/plain/tmp/plain/greeting"))
		for _, left := range played.All("nothing is left") {
			assert.Empty(t, strings.TrimSpace(left.Result["stdout"].(string)), left.Host)
		}
		assert.Equal(t, 4*4, s.host.Sessions(), "for each host: one to connect, the link, a trial of MaxSessions, and raw")
		s.awaitNoLinks()
	})
}

const otherActions = `
- {name: raw has a terminal, raw: "test -t 0 && echo terminal; echo error >&2"}
- {name: script has one too, script: terminal.sh}
- {name: unarchive, unarchive: {src: files.tar, dest: /tmp}, vars: {volatile: [size]}}
- {name: synchronize, ansible.posix.synchronize: {src: files/, dest: /tmp/synchronized, use_ssh_args: true}, vars: {volatile: [cmd]}}
- {name: to a home, copy: {src: terminal.sh, dest: ~/copied, mode: preserve}}
- {name: they arrived, shell: cat /tmp/terminal.sh /tmp/synchronized/terminal.sh ~/copied}
- {name: fetch, fetch: {src: ~/copied, dest: "{{ data }}/fetched", flat: true}}
- {name: fetch what is not there, fetch: {src: /missing, dest: "{{ data }}"}, ignore_errors: true}
- {name: async, command: id -un, async: 60, poll: 1, become: true, vars: {volatile: [ansible_job_id, results_file]}}
- {name: a tool beside the interpreter, command: "{{ ansible_python_interpreter | dirname }}/id -un"}
- {name: timeout, shell: "sleep 3; touch /tmp/ran-on", timeout: 2, ignore_errors: true, vars: {volatile: [timedout, exception]}}
`

func TestOtherActionsGiveStocksResults(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			s.Write("files/terminal.sh", "#!/bin/sh\ntest -t 1 && echo terminal\n")
			require.Zero(t, s.Run(s.Command("tar", "-cf", "files.tar", "-C", "files", "--mtime", "2020-01-01", "terminal.sh")).Exit)
			played := s.succeed(harness.Playbook{
				Env: env, Tasks: otherActions, Inventory: s.line("web", "deploy", "ansible_python_interpreter="+harness.SystemPython),
			})
			s.await(s.host.Path("/tmp/ran-on"))
			return played
		})
		s.assertWarm(10)
		assert.Equal(t, "terminal\r\n", played.Task("script has one too").Result["stdout"])
		assert.Equal(t, "root", played.Task("async").Result["stdout"])
	})
}

func TestALargeFileGoesEachWayInBoundedMemory(t *testing.T) {
	t.Parallel()
	s, size := newSite(t, true), int64(sized(96<<20, 1<<30))
	require.NoError(t, os.Truncate(s.Write("large", "start"), size))
	_, wait := s.start(harness.Playbook{Tasks: `
- copy: {src: large, dest: ~/large}
- fetch: {src: ~/large, dest: back, flat: true}
` + gate("done")})
	for range 10 { // each wait is short for this much
		if _, err := os.Stat(s.Path("done.reached")); err != nil {
			s.Run(s.Command("timeout", "30", "sh", "-c", "until [ -e done.reached ]; do sleep 0.1; done"))
		}
	}
	s.pass("done", func() {
		for _, pid := range []int{s.onController(helperWords)[0].PID, s.onHost(agentWords)[0].PID} {
			peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(s.Read(fmt.Sprintf("/proc/%d/status", pid)))
			kibibytes, _ := strconv.Atoi(peak[1])
			assert.Less(t, kibibytes, 64<<10)
		}
	})
	assert.Empty(t, wait().Failed())
	assert.Zero(t, s.Run(s.Command("cmp", "large", "back")).Exit)
	s.assertWarm(3)
}

// Each of these fails while it travels with the next command.
func TestAChoreThatFailsLateHasStocksOutcome(t *testing.T) {
	t.Parallel()
	_, played := asStock(t, func(s *site) *harness.Report {
		s.shell("mkdir /tmp/small; mount -t tmpfs -o size=1m,mode=777 tmpfs /tmp/small")
		s.Write("filler", strings.Repeat("x", 2<<20))
		return s.play(harness.Playbook{Inventory: s.line("web", "deploy", "ansible_remote_tmp=/tmp/small"), Tasks: `
- {name: from the start, ping: , vars: {ansible_remote_tmp: /usr/nowhere}, ignore_unreachable: true}
- ping:
- {name: a full disk, copy: {src: filler, dest: /tmp/filler}, ignore_errors: true, vars: {volatile: [msg, exception]}}
- raw: sudo chmod 555 /tmp/small
- {name: no longer writable, ping: , ignore_unreachable: true, vars: {volatile: [msg, exception]}}
- raw: sudo chmod 777 /tmp/small
- {name: cannot be removed, shell: "cd /tmp/small/ansible-tmp-*; mkdir mine; touch mine/file", become: true}
`})
	})
	assert.Contains(t, played.Task("a full disk").Result["msg"], "failed to transfer file")
	assert.Contains(t, played.Task("no longer writable").Result["msg"], "Failed to create temporary directory")
	assert.Contains(t, played.Stderr, "Error deleting remote temporary files")
}

func TestEachTaskReachesItsOwnHostAndUser(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, other := newSite(t, true), newSite(t, true)
		other.shell("hostname other")
		played := s.succeed(harness.Playbook{
			Env: env,
			Inventory: s.line("one", "deploy", "ansible_host=same") + s.line("two", "app", "ansible_host=same") + other.line("far", "deploy") +
				"templated ansible_host={{name}} ansible_port={{port}} ansible_user={{login}} ansible_ssh_common_args='-F {{config}}'\n",
			Vars: map[string]any{"name": "anything", "port": other.host.Port, "login": "guarded", "config": other.host.ClientConfig},
			Plays: `
- hosts: all
  gather_facts: false
  tasks: [{name: who, shell: &who "echo $(id -un)@$(hostname)"}]
- hosts: one
  gather_facts: false
  tasks:
    - {name: hosts, shell: *who, delegate_to: "{{ item }}", loop: [far, two, templated, one]}
    - {name: users, shell: *who, vars: {ansible_user: "{{ item }}"}, loop: [app, root, deploy]}
`})
		who := map[string]any{}
		for _, result := range played.All("who") {
			who[result.Host] = result.Result["stdout"]
		}
		assert.Equal(t, map[string]any{"one": "deploy@testhost", "two": "app@testhost", "far": "deploy@other", "templated": "guarded@other"}, who)
		items := func(name string) (said []any) {
			for _, item := range played.Task(name).Result["results"].([]any) {
				said = append(said, item.(map[string]any)["stdout"])
			}
			return said
		}
		assert.Equal(t, []any{"deploy@other", "app@testhost", "guarded@other", "deploy@testhost"}, items("hosts"))
		assert.Equal(t, []any{"app@testhost", "root@testhost", "deploy@testhost"}, items("users"))
		s.assertWarm(11)
	})
}

const subclassPlugin = `from ansible.plugins.connection import ssh
DOCUMENTATION = ssh.DOCUMENTATION.replace("name: ssh", "name: mine", 1)
class Connection(ssh.Connection):
    pass
`

func TestDiscoveryKeptFilesAndOtherPluginsAreStocks(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			s.Write("connection_plugins/mine.py", subclassPlugin)
			as := func(name, user, connection string) string {
				return strings.Replace(s.line(name, user), "connection=ssh", "connection="+connection, 1)
			}
			return s.succeed(harness.Playbook{
				Env: env, Environ: []string{"ANSIBLE_PYTHON_INTERPRETER=auto_silent", "ANSIBLE_KEEP_REMOTE_FILES=1", "TURBO_STRICT=0"},
				Inventory: as("builtin", "deploy", "ansible.builtin.ssh") + as("subclass", "app", "mine"),
				Tasks:     "- {name: ping, ping: }\n- {name: kept, raw: \"stat -c '%A %n' .ansible/tmp/* .ansible/tmp/*/*\"}",
			})
		})
		assert.Contains(t, fmt.Sprint(played.All("ping")[0].Result), "discovered_interpreter_python")
		assert.Contains(t, played.All("kept")[0].Result["stdout"], "AnsiballZ_ping.py")
		r := s.report()
		assert.Equal(t, []any{1, "link", "other_connection"}, []any{r.CallsWarm, r.Hosts["builtin"].Route, r.Hosts["subclass"].Code})
	})
}

func TestASlowCallDelaysNoOtherOnItsLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.succeed(harness.Playbook{
		Inventory: s.line("one", "deploy", "ansible_host=same other=two") + s.line("two", "deploy", "ansible_host=same other=one"),
		Tasks:     `- shell: touch /tmp/{{ inventory_hostname }}; timeout 60 sh -c 'until [ -e /tmp/{{ other }} ]; do sleep 0.05; done'; pgrep -fc '/turbod [a]gent ' | grep -x 1`,
	})
	s.assertWarm(2)
}

func TestSettingsReachTheHostExceptPaths(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	played := s.succeed(harness.Playbook{
		Environ: []string{"TURBO_TTL=2", "TURBO_MAX_WORKERS=7"},
		Tasks:   "- {name: env, shell: env | grep ^TURBO_ | sort, become: true}",
	})
	assert.Equal(t, "TURBO_MAX_WORKERS=7\nTURBO_STRICT=1\nTURBO_TTL=2", played.Task("env").Result["stdout"])
	s.WaitFor("the host's daemon to expire", func() bool { return len(s.onHost("/turbod serve ")) == 0 })
}

func TestIdleLinksAreListedCloseAndComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	links := func() (links []link.Info) {
		require.NoError(t, json.Unmarshal([]byte(s.Turbod("list", "--links", "--json").Stdout), &links))
		return links
	}
	_, wait := s.start(harness.Playbook{
		Environ: []string{"TURBO_TTL=1"},
		Tasks:   "- shell: touch /tmp/busy; until [ -e /tmp/listed ]; do sleep 0.05; done\n" + gate("idle") + "- ping:\n",
	})
	s.await(s.host.Path("/tmp/busy"))
	open := links()
	require.Len(t, open, 1)
	assert.Equal(t, []any{"web", "deploy@" + s.proxy.Addr(), 1}, []any{open[0].Host, open[0].Address, open[0].Active})
	assert.Regexp(t, `(?m)^LINK TO .*\nweb +deploy@`, s.Turbod("list").Stdout)
	s.shell("touch /tmp/listed")
	s.pass("idle", func() {
		s.WaitFor("the link to close", func() bool { return len(links())+len(s.onHost(agentWords)) == 0 })
	})
	assert.Empty(t, wait().Failed())
	s.assertWarm(2)
	assert.Equal(t, "No link is open.\n", s.Turbod("list", "--links").Stdout)
}

func TestHostsAreLeftAloneUnlessAsked(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, true)
		book := harness.Playbook{Env: env, Pipelining: true, Tasks: "- ping:"}
		cmd, _ := s.command(book)
		cmd.Args = append(cmd.Args[:2], cmd.Args[3:]...)
		cmd.Env = append(cmd.Env, "TURBO_STRICT=0")
		require.Zero(t, s.Run(cmd).Exit)
		assert.Equal(t, "ssh_off", s.report().Hosts["web"].Code)

		book.Inventory = s.line("web", "deploy", "turbod_ssh={{wanted}}")
		book.Vars = map[string]any{"wanted": "no"}
		s.succeed(book)
		assert.Equal(t, "host_off", s.report().Hosts["web"].Code)

		book.Vars = map[string]any{"wanted": "perhaps"}
		assert.Contains(t, s.play(book).Stdout, "turbod_ssh is not valid")
		assert.Empty(t, s.shell("find /var/tmp /tmp /home -maxdepth 2 -name '*turbod-agent*'"))
	})
}
