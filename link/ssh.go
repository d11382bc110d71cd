package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/system"
)

// errNotConnected means that the builtin plugin must connect first.
var errNotConnected = errors.New("no shared connection stays open; is ControlPersist very short?")

// A master is the shared connection (ControlMaster) that the builtin plugin made to a host. A link
// is one session on it, so logging in stays Ansible's business, and ssh's.
type master struct {
	ssh     wire.SSH
	leadsTo route                       // USER@HOST:PORT, on HOST:PORT
	persist time.Duration               // ControlPersist; 0 is for ever
	path    string                      // its socket
	socket  atomic.Pointer[os.FileInfo] // nil until it has been seen

	askedForTwo, grantsTwo bool // sessions at once; under host.mu

	mu       sync.Mutex
	settings string // as "ssh -G" prints them
	files    configFiles
	outdated bool

	expiryMu sync.Mutex
	expiry   *time.Timer
}

// findMaster asks ssh what its options and configuration files come to.
func findMaster(ctx context.Context, ssh wire.SSH) (m *master, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	m = &master{ssh: ssh}
	m.files = m.findConfigFiles(ctx)
	if m.settings, err = m.readSettings(ctx); err != nil {
		return nil, err
	}
	option := map[string]string{}
	for line := range strings.Lines(m.settings) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		option[name] = value
	}
	m.leadsTo.machine = net.JoinHostPort(option["hostname"], option["port"])
	m.leadsTo.address = option["user"] + "@" + m.leadsTo.machine
	m.persist, _ = time.ParseDuration(option["controlpersist"] + "s")
	if !slices.Contains([]string{"SILENT", "QUIET", "FATAL", "ERROR"}, option["loglevel"]) {
		m.leadsTo.closing = "Shared connection to " + option["hostname"] + " closed.\r\n"
	}
	if m.path = option["controlpath"]; m.path != "" && !filepath.IsAbs(m.path) {
		m.path = filepath.Join(ssh.Cwd, m.path)
	}
	switch {
	case slices.Contains([]string{"true", "yes", "force"}, option["requesttty"]):
		return nil, unusable("ssh is told to give every command a terminal")
	case m.path != "" && m.look() == nil:
	case m.path == "" || option["controlmaster"] == "false" || option["controlpersist"] == "no":
		return nil, unusable("ssh logs in anew for each command; add -o ControlMaster=auto -o ControlPersist=60s to ssh_args")
	}
	return m, nil
}

func (m *master) readSettings(ctx context.Context) (string, error) {
	var complaint lastLine
	cmd := m.command(ctx, []string{"-G"})
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", unusable("%s -G does not tell its settings: %s", m.ssh.Argv[0], cmp.Or(complaint.String(), err.Error()))
	}
	return string(out), nil
}

func unusable(format string, args ...any) error {
	return protocol.Coded(protocol.CodeSSHOptions, fmt.Errorf(format, args...))
}

func (m *master) route() route { return m.leadsTo }

func (m *master) reach(connected bool) error {
	if connected {
		return protocol.Coded(protocol.CodeSSHOptions, m.look())
	}
	return protocol.Coded(wire.CodeNeedConnection, m.look())
}

// look finds the master that listens now.
func (m *master) look() error {
	info, err := os.Stat(m.path)
	if err != nil {
		return errNotConnected
	}
	conn, err := net.DialTimeout("unix", m.path, time.Second)
	if err != nil {
		return errNotConnected
	}
	_ = conn.Close()
	m.socket.Store(&info)
	return nil
}

// current reports whether a new ssh would still use this master. "meta: reset_connection" ends that.
func (m *master) current() bool {
	now, err := os.Stat(m.path)
	seen := m.socket.Load()
	return err == nil && seen != nil && os.SameFile(now, *seen) && now.ModTime().Equal((*seen).ModTime())
}

// session returns an ssh that runs remote on the master. ssh takes the first value of an option.
func (m *master) session(ctx context.Context, remote string) *exec.Cmd {
	return m.command(ctx, []string{"-o", "ControlMaster=no", "-o", "BatchMode=yes"}, remote)
}

func (m *master) startAgent(ctx context.Context, builds map[string]*build) (*session, error) {
	return startAgent(ctx, m.session(context.WithoutCancel(ctx), wire.SessionCommand), func(s *session) error { return s.runScript(builds, m.ssh.AgentDir) })
}

// links returns all of manager's that run on m's socket.
func (m *master) links(manager *Manager) []*link {
	return manager.linksWhere(func(l *link) bool {
		other, isSSH := l.config.carrier.(*master)
		return isSSH && other.path == m.path
	})
}

// freeSession spares the links if sshd's MaxSessions is known to have room beside them.
func (m *master) freeSession(manager *Manager, h *host) {
	links := m.links(manager)
	if len(links) == 1 && h.builtins == 1 && !m.askedForTwo {
		m.askedForTwo, m.grantsTwo = true, m.runDirect(manager.ctx, nil, "exit") == nil
	}
	if len(links)+h.builtins > 2 || !m.grantsTwo {
		endNow(links, wire.EndSession)
	}
}

// runDirect runs an ssh that can reach only this master, whatever the configuration says now, and that
// does not log in anew if it is refused.
func (m *master) runDirect(ctx context.Context, options []string, remote ...string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	only := []string{"-F", os.DevNull, "-S", strings.ReplaceAll(m.path, "%", "%%"), "-o", "ProxyCommand=false"}
	return m.program(ctx, slices.Concat(only, options, []string{"master"}, remote)).Run()
}

func (m *master) command(ctx context.Context, first []string, last ...string) *exec.Cmd {
	return m.program(ctx, slices.Concat(first, m.ssh.Argv[1:], last))
}

func (m *master) program(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, m.ssh.Argv[0], args...)
	cmd.Env, cmd.Dir = m.ssh.Env, m.ssh.Cwd
	// ssh must not ask anything at the terminal, or outlive the helper.
	cmd.SysProcAttr = system.EndWithParent(&syscall.SysProcAttr{Setsid: true})
	cmd.WaitDelay = 100 * time.Millisecond // the master holds a session's descriptors too
	return cmd
}

// lastLine keeps the end of what a program has complained of. Read it once the writing has ended.
type lastLine struct{ text []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-8<<10):]
	return len(p), nil
}

func (l *lastLine) String() (last string) {
	for line := range strings.Lines(string(l.text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "debug") {
			last = line
		}
	}
	return printable(last)
}

// printable makes a host's words fit for a terminal and a report.
func printable(text string) string { return eventlog.Printable(text[:min(len(text), maxReason)]) }
