package agent

import (
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// shortcutTimeout is for a login script that waits for its output to be read.
const shortcutTimeout = 10 * time.Second

// sudoFiles decide whom sudo admits. The client looks at those that only root can.
var sudoFiles = []string{"/etc/sudoers", "/etc/sudoers-rs", "/etc/sudoers.d", "/etc/sudo.conf", "/etc/nsswitch.conf", "/etc/passwd", "/etc/group"}

// A permit allows one shortcut. Root's client grants it as its call ends, and the next command under
// become uses it up, since that may change the policy.
type permit struct {
	mu      sync.Mutex
	granted bool
	failed  bool    // a shortcut has, so the link takes no more
	files   []stamp // as the last such command found them
}

func (p *permit) grant() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.granted = true
}

func (p *permit) fail() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = true
}

func (p *permit) use() bool {
	var files []stamp
	parts, _ := filepath.Glob("/etc/sudoers.d/*")
	for _, path := range append(parts, sudoFiles...) {
		files = append(files, stampOf(path))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	valid := p.granted && !p.failed && slices.Equal(files, p.files)
	p.granted, p.files = false, files
	return valid
}

// takeShortcut returns the session that runs the request's Shortcut now, if there is one.
func (r *request) takeShortcut() (_ session, running bool) {
	want := r.Shortcut
	if r.After == "" || !r.permit.use() || want == nil || unix.Access(want.Needs, unix.X_OK) != nil {
		return session{}, false
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + want.Token})
	if err != nil {
		return session{}, false
	}
	defer func() { _ = listener.Close() }()
	started, err := r.startSession(want.Command)
	if err != nil {
		return session{}, false
	}
	go func() {
		_ = unix.Waitid(unix.P_PID, started.shell.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
		_ = listener.Close()
	}()
	_ = listener.SetDeadline(time.Now().Add(shortcutTimeout))
	if client, err := listener.AcceptUnix(); err == nil {
		defer func() { _ = client.Close() }()
		if uid, _, _ := protocol.PeerOf(client); uid == 0 && tell(client, want) == nil {
			return started, true
		}
	}
	r.permit.fail()
	go started.dismiss()
	return session{}, false
}
