//go:build backends

package install

import (
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// Each is a host. Ansible asks ssh for a pty unless it pipelines or is told not to.
var sshWays = map[string]string{
	"persist_pipe":  "ansible_pipelining=true",
	"persist_pty":   "ansible_pipelining=false",
	"persist_plain": "ansible_pipelining=false ansible_ssh_use_tty=false",
	"oneshot_pipe":  "ansible_pipelining=true ansible_ssh_args='-o ControlMaster=no'",
	"oneshot_pty":   "ansible_pipelining=false ansible_ssh_args='-o ControlMaster=no'",
}

// remoteSettings gives each user of each host a runtime directory, so that each starts a daemon.
// It lives for an hour: an ssh that waited for it would hang the play.
const remoteSettings = `
  vars:
    home: "{{ sandbox }}/{{ inventory_hostname }}"
    settings: {TURBO_STRICT: "1", TURBO_TTL: 1h}
    as_root: "{{ settings | combine({'TURBO_RUNTIME_DIR': home + '/root'}) }}"
    as_nobody: "{{ settings | combine({'TURBO_RUNTIME_DIR': home + '/nobody'}) }}"
    ansible_remote_tmp: "{{ sandbox }}/tmp"
    ansible_system_tmpdirs: ["{{ sandbox }}/tmp"]
    ansible_async_dir: "{{ home }}/async"
`

const sshPlay = `
- hosts: all
  gather_facts: false` + remoteSettings + `
  environment: ["{{ as_root }}", {TURBO_PYTHON: /usr/bin/python3}]
  tasks:
    - name: both streams
      shell: printf 'one\ntwo\r\nzwölf\n'; echo "it's $(id -un)" >&2; umask; exit 3
      ignore_errors: true
    - name: more than a pty or a pipe holds
      command: seq 30000
    - name: a module that dies
      crash:
      ignore_errors: true
    - become: true
      become_user: nobody
      environment: "{{ as_nobody }}"
      block:
        - name: who
          shell: id; echo "$HOME $SUDO_USER"
        - name: write where only root may
          file: {path: "{{ home }}/forbidden", state: touch}
          ignore_errors: true
`

func TestSSHResultsAreStocks(t *testing.T) {
	t.Parallel()
	sshd := backend.Must(t, backend.StartSSHD)
	book := harness.Playbook{Env: harness.Env(t, "new"), Python: harness.SystemPython, Plays: sshPlay}
	for host, variables := range sshWays {
		book.Inventory += sshHost(sshd, host, variables)
	}
	start := func(way harness.Way) (*harness.Sandbox, *harness.Playing) {
		s := harness.NewSandbox(t)
		s.Install(harness.Module{Name: "crash", Source: "import ansible.module_utils.basic\nprint('last words', flush=True)\nraise SystemExit(7)\n"})
		for host := range sshWays {
			makeRemoteHome(t, s, host)
		}
		book.Way = way
		return s, s.StartPlay(book)
	}
	_, stock := start(harness.Stock)
	s, playing := start(harness.Interpreter)
	warm := playing.Wait()

	assert.Empty(t, harness.Diff(stock.Wait(), warm))
	assert.Len(t, warm.Failed(), 3*len(sshWays))
	for _, who := range warm.All("who") {
		assert.Contains(t, who.Result["stdout"], "(nobody)")
	}
	for _, died := range warm.All("a module that dies") {
		// Only a pty turns a newline into two characters.
		pty := died.Host == "persist_pty" || died.Host == "oneshot_pty"
		assert.Equal(t, map[bool]string{true: "last words\r\n", false: "last words\n"}[pty], died.Result["module_stdout"], died.Host)
	}
	// The daemons that the first calls started have outlived every connection, and held none open.
	for host := range sshWays {
		assert.Equal(t, 3, remoteCalls(t, s, host, "root"), host)
		assert.Equal(t, 2, remoteCalls(t, s, host, "nobody"), host)
	}
}

func sshHost(sshd *backend.SSHD, host, variables string) string {
	line := sshd.Inventory(host)
	// All hosts have one address, from which Ansible would derive one master connection for them.
	return fmt.Sprintf("%s ansible_control_path='%%(directory)s/%s' %s\n", line[:len(line)-1], host, variables)
}

func credential(t *testing.T, name string) *syscall.Credential {
	t.Helper()
	require.Zero(t, os.Getuid(), "this test must run as root")
	account, err := user.Lookup(name)
	require.NoError(t, err)
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// makeRemoteHome makes the directories that remoteSettings names.
func makeRemoteHome(t *testing.T, s *harness.Sandbox, host string) {
	t.Helper()
	require.NoError(t, os.Mkdir(s.Dir+"/"+host, 0o755))
	for _, name := range []string{"root", "nobody"} {
		dir := s.Dir + "/" + host + "/" + name
		require.NoError(t, os.Mkdir(dir, 0o700))
		require.NoError(t, os.Chown(dir, int(credential(t, name).Uid), -1))
	}
}

// remoteCalls returns how many calls one user's live daemon on a host has run.
func remoteCalls(t *testing.T, s *harness.Sandbox, host, name string) int {
	t.Helper()
	cmd := s.Command(harness.Turbod(t), "list", "--json")
	cmd.Env = s.Environ("TURBO_RUNTIME_DIR=" + s.Dir + "/" + host + "/" + name)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential(t, name)}
	out := s.Run(cmd)
	var daemons []harness.Daemon
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &daemons), "%v", out)
	require.Len(t, daemons, 1, "%s's daemons on %s", name, host)
	return daemons[0].Calls
}
