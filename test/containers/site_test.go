//go:build backends

package containers

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/backend"
	"turbod/test/harness"
)

var plugins = map[string]string{
	"podman": "containers.podman.podman", "docker": "community.docker.docker", "chroot": "community.general.chroot",
}

// A scene is a playbook for one host, "box", which is a container of that name or a chroot.
type scene struct {
	harness.Playbook
	tool      string // podman if empty
	options   string // of "podman run"
	user      string
	mebibytes int // the container's limit, if any
	// prepare is a script for the engine's machine, in which $root is the chroot. Tasks have that variable too,
	// and "run_box", the command that replaces the container.
	prepare string
}

// A site is where a scene plays once.
type site struct {
	*harness.Sandbox
	engine *backend.Engine
	root   string // of a chroot
	book   harness.Playbook
	t      *testing.T
}

func (c scene) newSite(t *testing.T, way harness.Way) *site {
	t.Helper()
	s := &site{Sandbox: harness.NewSandbox(t), book: c.Playbook, t: t}
	var limit string
	if c.mebibytes > 0 {
		// The container's memory is counted below the test's own group.
		group, parent := s.NewMemoryGroup(c.mebibytes).Dir, filepath.Base(s.Dir)
		t.Cleanup(func() {
			s.Run(s.Command("sh", "-c", `find "$0/$1" /sys/fs/cgroup/*/"$1" -type d -delete`, group, parent))
		})
		limit = "mount --bind " + group + " /sys/fs/cgroup/memory; "
		c.options += fmt.Sprintf(" --cgroups no-conmon --cgroup-parent /%s --memory %dm", parent, c.mebibytes)
	}
	s.engine = backend.Must(t, func() (*backend.Engine, error) { return backend.StartEngine() })
	address, runBox := "box", s.engine.RunCommand("box", c.options)
	if c.tool == "chroot" {
		var err error
		s.root, err = s.engine.NewChroot()
		require.NoError(t, err)
		address = s.root
	} else {
		s.shell(limit + runBox)
	}
	if c.prepare != "" {
		s.shell(c.prepare)
	}
	if c.tool == "" {
		c.tool = "podman"
	}
	line := "box ansible_connection=" + plugins[c.tool] + " ansible_host=" + address
	if c.user != "" {
		line += " ansible_user=" + c.user
	}
	if s.book.Env.Core == 0 {
		s.book.Env = harness.Env(t, "new")
	}
	s.book.Way, s.book.Inventory = way, line+" "+c.Inventory+"\n"
	s.book.Vars = map[string]any{"root": s.root, "run_box": runBox}
	s.book.Environ = slices.Concat([]string{
		"TURBO_CONTAINERS=1", "TURBO_REPORT=" + s.Path("report.json"), s.engine.DockerHost(),
		"ANSIBLE_PYTHON_INTERPRETER=" + harness.SystemPython, "ANSIBLE_REMOTE_TMP", "ANSIBLE_ASYNC_DIR", "TMPDIR",
	}, c.Environ)
	if c.tool == "docker" {
		s.Setenv("PATH", harness.Env(t, "docker").Dir+"/bin:/usr/sbin:/usr/bin")
	}
	return s
}

func (s *site) shell(script string) string {
	s.t.Helper()
	out, err := s.engine.Shell("root=" + s.root + "; " + script)
	require.NoError(s.t, err)
	return out
}

// inside makes cmd run on the engine's machine.
func (s *site) inside(cmd *exec.Cmd) *exec.Cmd {
	cmd.Args = append(s.engine.Enter(cmd.Dir), cmd.Args...)
	cmd.Path = cmd.Args[0]
	return cmd
}

func (s *site) play() *harness.Report {
	s.t.Helper()
	cmd, results := s.PlayCommand(s.book)
	played := s.ReadReport(results, s.Run(s.inside(cmd)))
	if !s.book.MayFail {
		require.Zero(s.t, played.Exit, played.Output)
	}
	return played
}

func (s *site) report() (r report.Report) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.Read("report.json")), &r))
	return r
}

// changes lists what differs from the image, and what is in /dev/shm, which no image includes.
func (s *site) changes() []string {
	script := "podman diff box; podman exec box ls -A /dev/shm"
	if s.root != "" {
		script = `cd "$root"; find . dev/shm -xdev \( -path ./usr -o -path ./var/lib \) -prune -o -print | grep -v /.cache/`
	}
	return slices.Sorted(strings.Lines(s.shell(script)))
}

// processes lists the command lines in the container or chroot. A zombie's is "<defunct>".
func (s *site) processes() (commands []string) {
	script := "podman exec box ps -eo args="
	if s.root != "" {
		script = `for p in /proc/[0-9]*; do [ "$(readlink $p/root)" != "$root" ] || ps -o args= -p ${p#/proc/} || :; done`
	}
	for line := range strings.Lines(s.shell(script)) {
		if line = strings.TrimSpace(line); line != "sleep infinity" && !strings.HasPrefix(line, "ps ") {
			commands = append(commands, line)
		}
	}
	return commands
}

// compare plays the scene stock and warm, each on an engine of its own, and requires the same results.
func (c scene) compare(t *testing.T) (stock, warm *site, results *harness.Report) {
	t.Helper()
	stock, warm = c.newSite(t, harness.Stock), c.newSite(t, harness.Run)
	expected, results := stock.play(), warm.play()
	assert.Empty(t, harness.Diff(expected, results))
	return stock, warm, results
}

// assertNothingLeft compares what two runs have left.
func assertNothingLeft(t *testing.T, stock, warm *site) {
	t.Helper()
	assert.Subset(t, stock.changes(), warm.changes())
	assert.Empty(t, warm.processes())
}

func assertAllWarm(t *testing.T, s *site, calls int) {
	t.Helper()
	counted := s.report()
	assert.Empty(t, slices.Concat(counted.Cold, counted.Bypassed, counted.Degraded))
	assert.GreaterOrEqual(t, counted.CallsWarm, calls)
	assert.Equal(t, report.Host{Route: "link"}, counted.Hosts["box"])
}
