package link

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

var (
	//go:embed start_container.sh
	containerScript string
	//go:embed start_container.py
	containerLoader string
)

// A container is reached by a tool that runs one command in it, such as "podman exec -i" or chroot.
// The hook has a file for each tool, and sends the command line that the tool's plugin would use.
//
// Between two commands, stock has no process in a container, and anything may be done to it. So it has
// one link at a time, and none while a task runs on the controller, which may stop, replace, commit or unmount it.
type container struct {
	wire.Exec
	leadsTo route
	// found is the value of vacated for which the command line was sent.
	vacated *atomic.Int64
	found   int64
	// mayChange is set by a failed start that the next task may not meet: the play may install Python.
	mayChange atomic.Bool
}

func (m *Manager) newContainer(name string, tool wire.Exec) *container {
	return &container{
		Exec: tool, vacated: &m.vacated, found: m.vacated.Load(),
		leadsTo: route{address: name, machine: name, isContainer: true},
	}
}

// vacate ends the links to all containers.
func (m *Manager) vacate() {
	m.vacated.Add(1)
	m.endLoggedOut("")
}

// endOtherLinks ends those to the named container whose options are not h's.
func (m *Manager) endOtherLinks(h *host, name string) {
	endNow(m.linksWhere(func(l *link) bool {
		return l.config.route.isContainer && l.config.route.machine == name && l.config.host != h
	}), wire.EndLogin)
}

// diedWithContainer reports whether a signal has ended the session, as it would have the plugin's own.
func (l *link) diedWithContainer() bool {
	if !l.config.route.isContainer {
		return false
	}
	<-l.gone
	return l.exitStatus > 128 && l.exitStatus < 255
}

func (c *container) route() route                    { return c.leadsTo }
func (*container) reach(bool) error                  { return nil }
func (c *container) current() bool                   { return c.vacated.Load() == c.found && !c.mayChange.Load() }
func (*container) reconfigured(context.Context) bool { return false }
func (*container) used(*Manager, *host)              {}
func (*container) freeSession(*Manager, *host)       {}

func (c *container) session(ctx context.Context, script string) *exec.Cmd {
	return c.command(ctx, "/bin/sh", "-c", script)
}

// command may outlive a helper that is killed, since the agent must get to tidy up. The end of its input ends it.
func (c *container) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Argv[0], slices.Concat(c.Argv[1:], argv)...)
	cmd.Env, cmd.Dir = c.Env, c.Cwd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 100 * time.Millisecond
	return cmd
}

func (c *container) startAgent(ctx context.Context, builds map[string]*build) (*session, error) {
	if likely := builds[runtime.GOARCH]; likely != nil {
		go func() { _, _ = likely.stored() }() // while the tool starts
	}
	cmd := c.command(context.WithoutCancel(ctx), "/bin/sh", "-s", "turbod-link")
	s, err := startAgent(ctx, cmd, func(s *session) error {
		mark := newMark()
		s.isPipe = true
		script := fmt.Sprintf("mark=%s sizes_amd64='%s' sizes_arm64='%s' tool=%s shell=%s loader=%s\n%s",
			mark, sizesOf(builds["amd64"]), sizesOf(builds["arm64"]), quote(c.Tool), quote(c.Shell), quote(containerLoader), containerScript)
		return s.talk(mark, script, builds)
	})
	lasting := []string{protocol.CodeLowMemory, protocol.CodeUnsupportedSystem, protocol.CodeNotInstalled, protocol.CodeAgentInstall}
	c.mayChange.Store(err != nil && !slices.Contains(lasting, protocol.CodeOf(err)))
	return s, err
}

func sizesOf(b *build) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%d %d", b.sizes[0], b.sizes[1])
}
