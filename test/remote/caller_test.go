//go:build backends

package remote

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

func TestEachAdministratorsRootCommandsCarryTheirOwnIdentity(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		s.shell("useradd -m bob; echo 'bob ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/bob")
		return s.succeed(harness.Playbook{Args: []string{"--forks=1"}, Inventory: s.line("first", "deploy") + s.line("second", "bob"), Tasks: `
- {raw: cat /proc/self/sessionid, register: login, no_log: true}
- name: identity
  shell: test $(cat /proc/self/sessionid) = $LOGIN && id -un $(cat /proc/self/loginuid) && logname
  environment: {LOGIN: "{{ login.stdout | trim }}"}
  become: true`})
	})
	assert.Equal(t, "bob\nbob", played.All("identity")[1].Result["stdout"])
	s.assertWarm(2)
}

func TestAModuleHasItsSessionsTerminalAndHangUp(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			s.shell("echo 'Defaults requiretty' >/etc/sudoers.d/tty")
			return s.succeed(harness.Playbook{Env: env, Tasks: `
- become: "{{ item }}"
  loop: [false, true]
  shell: tty -s && stty size </dev/tty && sudo -n id -un && echo noise >/dev/tty
- shell: "nohup sleep 601 >/dev/null 2>&1 & sleep 602 >/dev/null 2>&1 & sleep 0.5"
- {shell: "sleep 603 >/dev/null 2>&1 &", become: true}
- name: survivors
  shell: while pgrep -fx 'sleep 60[2]' >/dev/null; do sleep 0.05; done; sleep 0.5; ps -C sleep -o args= | grep 'sleep 60' | sort
  timeout: 60`})
		})
		assert.Equal(t, "sleep 601\nsleep 603", played.Task("survivors").Result["stdout"], "sudo keeps the hang-up from its command's children")
		s.assertWarm(5)
	})
}

func TestAModuleHasItsSessionsKeyring(t *testing.T) {
	t.Parallel()
	const add = `{shell: "keyctl add user secret value @s >/dev/null && keyctl print %user:secret"`
	s, _ := asStock(t, func(s *site) *harness.Report {
		return s.succeed(harness.Playbook{
			Vars: map[string]any{"ansible_become_password": backend.HostPassword}, Environ: []string{byDefault},
			Tasks: "- " + add + "}\n- meta: reset_connection\n- " + add + "}\n" +
				"- " + add + ", become: true, become_method: su, become_flags: -l, loop: [1, 2, 3, 4, 5]}\n",
		})
	})
	assert.Equal(t, 4, s.report().CallsWarm, "calls that each come in a new session soon run cold")
	assert.Equal(t, []string{protocol.CodeFirstCall}, codes(s.report().Cold))
}

func TestSudoSeesTheSubcommandsOfEveryTask(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.shell("echo 'Defaults log_subcmds' >/etc/sudoers.d/subcommands")
		played := s.succeed(harness.Playbook{Environ: []string{byDefault}, Tasks: strings.Repeat("- {command: /usr/bin/id -un, become: true}\n", 3)})
		assert.Equal(t, "3 0", s.shell("echo $(grep -c 'COMMAND=/usr/bin/id -un' /var/log/sudo.log) $(grep -c turbo /var/log/sudo.log)"))
		return played
	})
	assert.Equal(t, []string{protocol.CodeTraced}, codes(s.report().Cold))
}

func TestAnsibleWaitsForAChildThatHoldsTheOutput(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.Install(harness.Module{Name: "leaves", Source: `#!/usr/bin/python
import subprocess
from ansible.module_utils.basic import AnsibleModule
subprocess.Popen("sleep 1; echo late > written", shell=True)
AnsibleModule({}).exit_json()
`})
		return s.succeed(harness.Playbook{Pipelining: true, Tasks: `
- leaves:
- command: cat written
- {leaves: , delegate_to: localhost}
- {command: cat written, delegate_to: localhost}`})
	})
	s.assertWarm(4)
}

func TestSudoGetsStocksCommand(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		logs := make(chan string, 2)
		s, _ := asStock(t, func(s *site) *harness.Report {
			s.shell(`echo 'guarded ALL=(root) /bin/sh -c echo BECOME-SUCCESS-* ; /usr/bin/python3*' >/etc/sudoers.d/narrow; sed -i /^guarded/d /etc/sudoers.d/test`)
			played := s.succeed(harness.Playbook{
				Env: env, Args: []string{"--forks=1"}, Vars: map[string]any{"ansible_become_password": backend.HostPassword},
				Inventory: s.line("plain", "guarded") + s.line("piped", "guarded", "ansible_pipelining=true"),
				Tasks:     "- {command: id -un, become: true}\n- {ping: , become: true}",
			})
			logs <- regexp.MustCompile(`(?m)^.* : guarded :|TTY=\S+|SUCCESS-\w+|ansible-tmp-[\d.-]+`).ReplaceAllString(s.shell("cat /var/log/sudo.log"), "")
			return played
		})
		assert.Equal(t, <-logs, <-logs)
		s.assertWarm(4)
	})
}

func TestAClientThatCannotStartFailsNoTask(t *testing.T) {
	t.Parallel()
	s, _ := asStock(t, func(s *site) *harness.Report {
		s.shell("echo 'app - as 524288' >/etc/security/limits.d/app.conf")
		s.Write("policy.py", executionPolicy)
		return s.succeed(harness.Playbook{Environ: []string{byDefault}, Tasks: `
- {shell: ulimit -v, become: true, become_user: app, loop: [1, 2]}
- ping:
- {copy: {src: policy.py, dest: /run/policy.py}, become: true, no_log: true}
- {raw: python3 /run/policy.py, become: true}
- ping:
- {ping: , vars: {ansible_pipelining: true}}
- {ping: , become: true}
- {ping: , become: true, vars: {ansible_pipelining: true}}`})
	})
	assert.Equal(t, []string{protocol.CodeCallerLimits, protocol.CodeClientUnreachable}, codes(s.report().Cold))
	assert.Equal(t, 6, s.report().CallsCold)
}

// executionPolicy refuses, as fapolicyd would, to execute the programs that turbod has uploaded.
const executionPolicy = `import ctypes, glob, os, struct
libc = ctypes.CDLL(None)
policy = libc.fanotify_init(4, os.O_RDONLY)
assert policy >= 0
for program in glob.glob(b"/var/tmp/turbod-agent-*/*/turbo*"):
    assert libc.fanotify_mark(policy, 1, ctypes.c_uint64(0x40000), -1, program) == 0
ready, done = os.pipe()
if os.fork() == 0:
    os.setsid()
    for fd in 0, 1, 2, done:
        os.close(fd)
    while True:
        fd = struct.unpack("IBBHQii", os.read(policy, 24))[5]
        os.write(policy, struct.pack("iI", fd, 2))
        os.close(fd)
os.close(done)
os.read(ready, 1)
`

// A controller on the test's host has sudoers and limits of its own.
func TestLocalBecomeUnderNarrowRulesTightLimitsAndLongCommands(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	env := harness.Env(t, "old")
	host := backend.Must(t, func() (*backend.Host, error) { return backend.StartHostSharing(s.Dir, harness.Bin(t), harness.Root(t)) })
	_, err := host.Shell(`echo 'app - as 524288' >/etc/security/limits.d/app.conf
echo 'app ALL=(root) NOPASSWD: /bin/sh -c echo BECOME-SUCCESS-* ; /usr/bin/python3*' >/etc/sudoers.d/narrow
echo 'guarded ALL=(root) NOPASSWD: /bin/sh -c echo BECOME-SUCCESS-* ; /usr/bin/python3*' >/etc/sudoers.d/test
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers.d/test`)
	require.NoError(t, err)
	play := func(user, tasks string) (report string) {
		book := s.Write(user+".yml", "- hosts: localhost\n  gather_facts: false\n  tasks:\n"+tasks)
		out, err := host.Shell(fmt.Sprintf("cd /; setpriv --reuid %s --regid %[1]s --init-groups env HOME=/home/%[1]s USER=%[1]s LANG=C.UTF-8 %s run --summary %s %s -e ansible_python_interpreter=%s </dev/null 2>&1 | cat",
			user, harness.Turbod(t), env.Program("ansible-playbook"), book, harness.SystemPython))
		require.NoError(t, err)
		assert.Contains(t, out, "failed=0", "%.3000s", out)
		return out[strings.LastIndex(out, "turbod: "):]
	}
	assert.Equal(t, "turbod: 1 call warm, 0 cold\n", play("guarded", "    - {ping: , become: true}\n"))
	assert.Regexp(t, `^turbod: \d+ calls warm, 1 cold \(1: the task's limits`, play("deploy", `
    - {ping: , become: true, become_user: app}
    - {ping: , become: true, environment: &long {VALUE: "{{ 'x' * 50000 }}"}}
    - {ping: , async: 60, poll: 1, environment: *long}`))
}

func TestManyLoginsLeaveNoDaemons(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	ping := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.ping"}).Text(nil)
	for _, program := range []string{harness.Turbod(t), harness.Client(t)} {
		require.Zero(t, s.Run(s.Command("cp", program, s.host.Path("/var/tmp"))).Exit)
	}
	login := func(settings string) {
		cmd := exec.Command("ssh", "-F", s.host.ClientConfig, "deploy@host", "TURBO_TTL=10m TURBO_PYTHON=/usr/bin/python3 "+settings+" /var/tmp/turbo-client")
		cmd.Stdin = strings.NewReader(ping)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	for i := range 100 {
		login([]string{"", "TURBO_STRICT=1"}[min(1, i/90)]) // which starts a daemon for each
	}
	s.WaitFor("every login's daemon to leave", func() bool { return len(s.onHost(daemonWords)) == 0 })
	starts, err := strconv.Atoi(s.shell(`grep -c '"start"' /tmp/turbod-*/ansible.builtin.log`))
	require.NoError(t, err)
	assert.InDelta(t, 12, starts, 4, "a few of the first ninety, and the last ten")
	assert.LessOrEqual(t, len(slices.Collect(strings.Lines(s.shell("ls /tmp/turbod-[0-9]*")))), 5, "files pile up")
}
