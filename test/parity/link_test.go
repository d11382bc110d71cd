//go:build backends

package parity

import (
	"encoding/json"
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
type remoteWay struct{ pipelining, become bool }

func (w remoteWay) String() string {
	return fmt.Sprintf("pipelining=%t,become=%t", w.pipelining, w.become)
}

// A few groups, with Ansible's defaults. "make test-remote" runs them all in every way.
func TestSomeGroupsOverTheLink(t *testing.T) {
	t.Parallel()
	s := webSuite(t, harness.Env(t, "new"))
	s.only = []string{"commands", "endings"}
	s.compareOverTheLink(t, remoteWay{become: true})
}

// compareOverTheLink runs the suite over SSH, stock and under "turbod run --ssh", on a new host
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
	var counted report.Report
	require.NoError(t, json.Unmarshal([]byte(sandbox.Read("report.json")), &counted))
	t.Logf("%d tasks, %d warm calls", len(warm.Tasks), counted.CallsWarm)
	assert.GreaterOrEqual(t, counted.CallsWarm, calls)
	assert.Empty(t, slices.Concat(counted.Cold, counted.Bypassed))
	assert.Equal(t, report.Host{Route: "link"}, counted.Hosts["localhost"])
}

func (s suite) playRemotely(t *testing.T, plays string, way remoteWay, how harness.Way) (*harness.Report, *harness.Sandbox) {
	sandbox := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(sandbox.Work, os.DirFS(filepath.Join(harness.Root(t), "test/parity/testdata/work"))))
	s.prepare(t, sandbox)
	host, err := backend.StartHostSharing(sandbox.Dir, s.env.Dir)
	require.NoError(t, err)
	defer host.Close()

	// Modules report their environment, in which these differ from one session to the next.
	remote := map[string]string{"SSH_CLIENT": "", "SSH_CONNECTION": "", "SSH_TTY": "", "SUDO_COMMAND": "", "TURBO_STRICT": "1"}
	for _, entry := range sandbox.Environ(s.environ...) {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || slices.Contains(s.environ, entry) {
			remote[name] = value
		}
	}
	vars := map[string]any{"remote_environment": remote, "ansible_pipelining": way.pipelining}
	maps.Copy(vars, s.vars)
	book := harness.Playbook{
		Env: s.env, Python: s.python, Way: how, Plays: plays, Vars: vars, Inventory: host.InventoryLine("localhost", "root", host.Port),
		Environ: append([]string{"ANSIBLE_REMOTE_TMP", "ANSIBLE_ASYNC_DIR", "TURBO_SSH=1", "TURBO_REPORT=" + sandbox.Path("report.json")}, s.environ...),
	}
	if way.become {
		book.Inventory, book.Args = host.InventoryLine("localhost", "deploy", host.Port), []string{"--become"}
	}
	return sandbox.Play(book), sandbox
}
