//go:build backends

package remote

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/backend"
	"turbod/test/harness"
)

const becomeTasks = `
- become: true
  ignore_errors: true
  vars: {ansible_become_password: "{{ secret }}"}
  block:
    - {name: password, shell: &who 'echo "$(id -un) $SUDO_USER $PWD"'}
    - {name: wrong password, ping: , vars: {ansible_become_password: wrong}}
    - {name: no password, ping: , vars: {ansible_become_password: ""}}
    - {name: password that is not needed, shell: *who, vars: {ansible_user: deploy}}
    - {name: login shell, shell: *who, become_flags: -i -S}
    - {name: su, shell: *who, become_method: su, become_user: deploy}
    - {name: unprivileged, copy: {content: mine, dest: "/home/app/{{ inventory_hostname }}"}, become_user: app}
    - {name: dies after the prompt, crash: }
    - {raw: "echo 'Defaults:guarded requiretty, log_input, log_output' | sudo tee /etc/sudoers.d/tty", become: false, run_once: true, vars: {ansible_user: deploy}}
    - {name: requiretty, shell: *who}
`

func TestBecomeIsStocks(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		entries := make(chan int, 2)
		s, played := asStock(t, func(s *site) *harness.Report {
			s.shell(`sed -i 's/pam_unix.so nullok/& nodelay/' /etc/pam.d/common-auth`)
			played := s.succeed(harness.Playbook{
				Env: env, Tasks: becomeTasks, Vars: map[string]any{"secret": backend.HostPassword},
				Inventory: s.line("plain", "guarded") + s.line("piped", "guarded", "ansible_pipelining=true"),
			})
			// Whether sudo logs a wrong password depends on the moment at which ssh hangs up.
			entries <- len(regexp.MustCompile(`(?m)^.* : +(?:guarded|deploy) : (?:TTY|PWD)=`).FindAllString(s.shell("cat /var/log/sudo.log"), -1))
			return played
		})
		first := <-entries
		assert.Equal(t, first, <-entries, "entries in sudo's log")
		assert.Greater(t, first, 10)
		for name, want := range map[string]string{
			"password": "root guarded /home/guarded", "login shell": "root guarded /root", "su": "deploy  /home/guarded",
		} {
			for _, result := range played.All(name) {
				assert.Equal(t, want, result.Result["stdout"], name)
			}
		}
		assert.Contains(t, played.All("wrong password")[0].Result["msg"], "Incorrect sudo password")
		assert.Contains(t, played.All("no password")[0].Result["msg"], "Missing sudo password")
		assert.Equal(t, map[string]string{"plain": "changed", "piped": "failed"}, statuses(played.All("requiretty")))
		s.assertWarm(15)
	})
}

func TestABecomeUsersDaemonDoesNotHoldTheAccount(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.succeed(harness.Playbook{Pipelining: true, Tasks: `
- {ping: , become: true, become_user: "{{ item }}", loop: [app, guarded]}
- {user: {name: app, state: absent}, become: true}
- {raw: userdel guarded, become: true}
`})
	s.assertWarm(3)
}

func TestAPasswordThatIsAskedForReachesSudo(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	cmd, results := s.command(harness.Playbook{
		Inventory: s.line("web", "guarded"), Args: []string{"-K"}, Tasks: "- {name: who, command: id -un, become: true}",
	})
	cmd.Stdin = strings.NewReader(backend.HostPassword + "\n")
	assert.Equal(t, "root", s.ReadReport(results, s.Run(cmd)).Task("who").Result["stdout"])
	s.assertWarm(1)
}

func TestBecomeThatNeverAnswersTimesOutAsStock(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		s, played := asStock(t, func(s *site) *harness.Report {
			s.shell(`printf '#!/bin/sh\nexec sleep 600\n' >/tmp/stuck; chmod +x /tmp/stuck`)
			return s.play(harness.Playbook{Env: env, Tasks: `
- raw: "true"
- {name: stuck, ping: , become: true, become_exe: /tmp/stuck, vars: {ansible_ssh_timeout: 1}}`})
		})
		assert.Contains(t, played.Task("stuck").Result["msg"], "Timeout (3s) waiting for privilege escalation prompt")
		s.WaitFor("the hang-up to end it", func() bool { return len(s.onHost("sleep 600")) == 0 })
	})
}
