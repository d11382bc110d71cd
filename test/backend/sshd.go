package backend

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// SSHD is a real OpenSSH server that admits the current user with a key made for it. Sessions get
// a scratch HOME and, as over any SSH connection, none of the controller's environment.
type SSHD struct {
	*server
	User    string
	KeyFile string
	// ClientConfig is a file for "ssh -F", under which any host name leads to this server.
	ClientConfig string
}

// StartSSHD starts the system's sshd with a configuration of its own.
func StartSSHD() (*SSHD, error) {
	const program = "/usr/sbin/sshd"
	if _, err := os.Stat(program); err != nil {
		return nil, fmt.Errorf("install openssh-server: %w", err)
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	s, err := newServer("sshd")
	if err != nil {
		return nil, err
	}
	d := &SSHD{server: s, User: me.Username, KeyFile: s.path("client"), ClientConfig: s.path("ssh_config")}
	s.argv = []string{program, "-D", "-e", "-f", s.path("sshd_config")}
	s.ready = func() error {
		conn, err := net.Dial("tcp", s.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return d, s.launch(d.configure)
}

const sshdConfig = `ListenAddress %[2]s
HostKey %[1]s/host
AuthorizedKeysFile %[1]s/client.pub
AllowUsers %[3]s
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
DisableForwarding yes
MaxStartups 200
MaxSessions 200
Subsystem sftp internal-sftp
SetEnv HOME=%[1]s/home LANG=C.UTF-8 AWS_EC2_METADATA_DISABLED=true
`

const sshConfig = `HostName 127.0.0.1
Port %[2]d
User %[3]s
IdentityFile %[1]s/client
IdentitiesOnly yes
HostKeyAlias test
UserKnownHostsFile %[1]s/known_hosts
BatchMode yes
`

func (d *SSHD) configure() error {
	for _, name := range []string{"host", "client"} {
		out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", d.path(name)).CombinedOutput()
		if err != nil {
			return fmt.Errorf("ssh-keygen: %w\n%s", err, out)
		}
	}
	hostKey, err := os.ReadFile(d.path("host.pub"))
	if err != nil {
		return err
	}
	if os.Getuid() == 0 {
		// Root's sshd needs this empty directory, which the system's service would have made.
		err = os.MkdirAll("/run/sshd", 0o755)
	}
	return errors.Join(
		err,
		os.Chmod(d.Dir, 0o755), // A session starts in HOME, and may then become another user.
		os.Mkdir(d.path("home"), 0o755),
		os.WriteFile(d.path("known_hosts"), append([]byte("test "), hostKey...), 0o600),
		os.WriteFile(d.path("sshd_config"), fmt.Appendf(nil, sshdConfig, d.Dir, d.Addr(), d.User), 0o600),
		os.WriteFile(d.ClientConfig, fmt.Appendf(nil, sshConfig, d.Dir, d.Port, d.User), 0o600),
	)
}

// Inventory returns an INI inventory in which each of these hosts is this server.
func (d *SSHD) Inventory(hosts ...string) string {
	var text strings.Builder
	for _, host := range hosts {
		fmt.Fprintf(&text, "%s ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=%d ansible_user=%s"+
			" ansible_ssh_private_key_file=%s ansible_ssh_common_args='-F %s'\n", host, d.Port, d.User, d.KeyFile, d.ClientConfig)
	}
	return text.String()
}

// Close also ends the open connections, each of which has a process of its own.
func (d *SSHD) Close() {
	if d.process != nil {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", d.process.Pid))
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
	}
	d.server.Close()
}
