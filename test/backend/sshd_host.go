package backend

import (
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"turbod/test/envs"
)

//go:embed sshd_host.sh
var hostScript string

// HostPassword is the password of root, deploy and guarded on a Host.
const HostPassword = "open-sesame"

// Host is a machine of its own for SSH tests: a real sshd, with PAM, in new mount, UTS and PID
// namespaces. Its /home, /run, /tmp and /var/tmp start empty, and what it writes to /etc, /root
// and /var stays with it. It needs root.
//
// Its users are root; deploy, who has sudo with no password; guarded, who has sudo with one; and
// app, who has none. All take the same key. sudo logs to /var/log/sudo.log.
// Restart is a reboot, which empties /tmp and /run.
type Host struct {
	*server
	KeyFile string
	// ClientConfig is a file for "ssh -F", under which any host name leads to this host.
	ClientConfig string
}

// StartHost starts a host that shares none of those directories.
func StartHost() (*Host, error) { return StartHostSharing() }

// StartHostSharing starts a host that also sees these directories, if they would be hidden.
func StartHostSharing(shared ...string) (*Host, error) {
	root, err := envs.Root()
	if err != nil {
		return nil, err
	}
	s, err := newServer("host")
	if err != nil {
		return nil, err
	}
	h := &Host{server: s, KeyFile: s.path("client"), ClientConfig: s.path("ssh_config")}
	s.argv = append([]string{
		"unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc",
		"/bin/sh", s.path("init"), s.Dir, HostPassword,
		root + "/.cache/tools", // Downloaded Pythons count as installed on every host.
	}, shared...)
	s.ready = func() error {
		conn, err := net.Dial("tcp", s.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return h, s.launch(h.configure)
}

const hostSSHDConfig = `ListenAddress %[2]s
HostKey %[1]s/host
AuthorizedKeysFile %[1]s/client.pub
PidFile /run/sshd.pid
StrictModes no
UsePAM yes
PermitRootLogin yes
PermitOpen 127.0.0.1:*
MaxStartups 400
LogLevel VERBOSE
Subsystem sftp /usr/lib/openssh/sftp-server
SetEnv LANG=C.UTF-8 AWS_EC2_METADATA_DISABLED=true
`

const hostSSHConfig = `HostName 127.0.0.1
Port %[2]d
IdentityFile %[1]s/client
IdentitiesOnly yes
HostKeyAlias test
UserKnownHostsFile %[1]s/known_hosts
KexAlgorithms curve25519-sha256
`

func (h *Host) configure() error {
	for _, name := range []string{"host", "client"} {
		out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", h.path(name)).CombinedOutput()
		if err != nil {
			return fmt.Errorf("ssh-keygen: %w\n%s", err, out)
		}
	}
	hostKey, err := os.ReadFile(h.path("host.pub"))
	return errors.Join(
		err,
		os.Chmod(h.Dir, 0o755),
		os.WriteFile(h.path("init"), []byte(hostScript), 0o600),
		os.WriteFile(h.path("known_hosts"), append([]byte("test "), hostKey...), 0o600),
		os.WriteFile(h.path("sshd_config"), fmt.Appendf(nil, hostSSHDConfig, h.Dir, h.Addr()), 0o600),
		os.WriteFile(h.ClientConfig, fmt.Appendf(nil, hostSSHConfig, h.Dir, h.Port), 0o600),
	)
}

// InventoryLine returns an INI inventory's line for a name of this host. port is the host's own
// or a DelayProxy's.
func (h *Host) InventoryLine(name, user string, port int) string {
	return fmt.Sprintf("%s ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=%d ansible_user=%s"+
		" ansible_ssh_common_args='-F %s'\n", name, port, user, h.ClientConfig)
}

// Path returns a path by which we reach one of the host's files.
func (h *Host) Path(path string) string { return fmt.Sprintf("/proc/%d/root%s", h.InitPID(), path) }

// Shell runs a script on the host as root, without SSH, and returns its output.
func (h *Host) Shell(script string) (string, error) {
	cmd := exec.Command("nsenter", "--target", strconv.Itoa(h.InitPID()), "--mount", "--uts", "--pid", "/bin/sh", "-ec", script)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return string(out), err
}

// Stop is a power cut. It returns when every process of the host has ended.
func (h *Host) Stop() {
	if pid := h.InitPID(); pid != 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
		<-h.exited
	}
	h.server.Stop()
}

// Restart stops the host if it runs, and starts it.
func (h *Host) Restart() error {
	h.Stop()
	return h.server.Restart()
}

// Close stops the host and removes its files.
func (h *Host) Close() {
	h.Stop()
	h.server.Close()
}

// Sessions returns how many SSH sessions the host has started.
func (h *Host) Sessions() int {
	log, _ := os.ReadFile(h.path("sshd.log"))
	return strings.Count(string(log), "Starting session:")
}
