//go:build backends

package parity

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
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

// A remoteWay is how tasks reach their host. Without become the login user is root.
type remoteWay struct {
	pipelining string // "yes", "no", or empty for every other group
	become     bool
	tool       string // podman or chroot; empty for ssh
	// guest has the tasks run as a user who is not root.
	guest bool
	// portable gives the controller the build that macOS gets.
	portable bool
}

func (w remoteWay) String() string {
	return fmt.Sprintf("%s,pipelining=%s,become=%t,guest=%t", cmp.Or(w.tool, "ssh"), w.pipelining, w.become, w.guest)
}

// "make test-remote" runs them in every way, and on the old core too.
func TestEveryGroupOverTheLink(t *testing.T) {
	t.Parallel()
	compareAllOverTheLink(t, backend.Must(t, backend.StartKube), newest(t), remoteWay{become: true})
}

func compareAllOverTheLink(t *testing.T, kube *backend.Kube, env harness.Environment, way remoteWay) {
	s := defaultSuite(t, env)
	files, _ := filepath.Glob(harness.Root(t) + "/test/parity/testdata/default/*.yml")
	require.NotEmpty(t, files)
	// In parts, because stock Ansible takes minutes over SSH.
	for part := range slices.Chunk(files, 4) {
		s.only = nil
		for _, file := range part {
			s.only = append(s.only, groupName(file))
		}
		t.Run(strings.Join(s.only, ","), func(t *testing.T) { s.compareOverTheLink(t, way) })
	}
	t.Run("kubernetes", func(t *testing.T) {
		kubernetesSuite(kube, env, fmt.Sprintf("link%s-%s-%s-%t-%t", way.tool, env.Name, way.pipelining, way.become, way.portable)).compareOverTheLink(t, way)
	})
	t.Run("become", func(t *testing.T) { becomeSuite(t, env).compareOverTheLink(t, way) })
}

// compareOverTheLink runs the suite stock and under "turbod run", on a new host or container
// each. The host sees the sandbox, so that what tasks do to their files is compared too.
func (s suite) compareOverTheLink(t *testing.T, way remoteWay) {
	plays := strings.ReplaceAll(s.plays(t, rand.New(rand.NewPCG(1, uint64(s.env.Core)))),
		"\n  hosts: localhost\n", "\n  hosts: localhost\n  environment: \"{{ remote_environment }}\"\n")
	stock, _ := s.playRemotely(t, plays, way, harness.Stock)
	calls := checkOutcomes(t, stock)
	warm, sandbox := s.playRemotely(t, plays, way, harness.Run)
	for _, difference := range harness.Diff(stock, warm) {
		t.Error(difference)
	}
	counted := assertNothingLost(t, sandbox)
	t.Logf("%d tasks, %d warm calls", len(warm.Tasks), counted.CallsWarm)
	assert.GreaterOrEqual(t, counted.CallsWarm, calls)
	assert.Equal(t, report.Host{Route: "link"}, counted.Hosts["localhost"])
}

func (s suite) playRemotely(t *testing.T, plays string, way remoteWay, how harness.Way) (*harness.Report, *harness.Sandbox) {
	sandbox := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(sandbox.Work, os.DirFS(filepath.Join(harness.Root(t), "test/parity/testdata/work"))))
	s.prepare(t, sandbox)

	// Modules report their environment, in which these differ from one session to the next.
	remote := map[string]string{"SSH_CLIENT": "", "SSH_CONNECTION": "", "SSH_TTY": "", "SUDO_COMMAND": "", "TURBO_STRICT": "1"}
	for _, entry := range sandbox.Environ(s.environ...) {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || slices.Contains(s.environ, entry) {
			remote[name] = value
		}
	}
	vars := map[string]any{"remote_environment": remote}
	if way.pipelining != "" {
		vars["ansible_pipelining"] = way.pipelining == "yes"
	}
	maps.Copy(vars, s.vars)
	book := harness.Playbook{
		Env: s.env, Python: s.python, Way: how, Portable: way.portable, Plays: plays, Vars: vars,
		Environ: append([]string{"ANSIBLE_REMOTE_TMP", "ANSIBLE_ASYNC_DIR", "TURBO_SSH=1", "TURBO_REPORT=" + sandbox.Path("report.json")}, s.environ...),
	}
	if way.tool != "" {
		return playInContainer(t, sandbox, book, way), sandbox
	}
	host, err := backend.StartHostSharing(sandbox.Dir, s.env.Dir)
	require.NoError(t, err)
	defer host.Close()
	if slices.Contains(s.only, "vmware") {
		// Turbo mode, which stock runs these modules in, puts its socket there and does not make the directory.
		require.NoError(t, os.MkdirAll(host.Path("/root/.ansible/tmp"), 0o700))
	}
	book.Inventory = host.InventoryLine("localhost", "root", host.Port)
	if way.become {
		book.Inventory, book.Args = host.InventoryLine("localhost", "deploy", host.Port), []string{"--become"}
	}
	return sandbox.Play(book), sandbox
}
