//go:build backends

package unforked

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/backend"
	"turbod/test/harness"
)

// Tasks overlap most under free. "make test-remote" adds the other strategies.
func TestOverTheLinkWithSudo(t *testing.T) {
	t.Parallel()
	chosen := []string{"free"}
	if os.Getenv("REMOTE_FULL") != "" {
		chosen = strategies
	}
	under(t, chosen, func(t *testing.T, strategy string) {
		connect := func(s *harness.Sandbox) (string, []string) {
			host := backend.Must(t, func() (*backend.Host, error) { return backend.StartHostSharing(s.Work) })
			// Without an address, each name has a connection of its own.
			line := strings.Replace(host.InventoryLine("NAMES", "deploy", host.Port), " ansible_host=127.0.0.1", "", 1)
			inventory := strings.Replace(line, "NAMES", "h[1:2]", 1) + "[spare]\n" + strings.Replace(line, "NAMES", "h[3:4]", 1)
			return inventory, []string{regexp.QuoteMeta(host.Dir), fmt.Sprintf(`\b%d\b`, host.Port)}
		}
		book := harness.Playbook{
			Env: harness.Env(t, "new"), Plays: plays(t, "remote.yml", "scheduling.yml"),
			Args:    []string{"--forks", "3", "--become", "-e", "password=" + backend.HostPassword},
			Environ: []string{"ANSIBLE_REMOTE_TMP", "ANSIBLE_PYTHON_INTERPRETER=" + harness.SystemPython},
		}
		_, warm := scenario{Playbook: book, strategy: strategy, overlaps: true, wrapper: []string{"--ssh"}, connect: connect}.check(t, 0)
		assert.GreaterOrEqual(t, warm.report.CallsWarm, 25)
	})
}
