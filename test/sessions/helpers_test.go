package sessions

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

func bothCores(t *testing.T, test func(t *testing.T, env harness.Environment)) {
	t.Parallel()
	harness.OnBothCores(t, test)
}

// patient returns a sandbox whose daemons outlast any pause that a busy machine puts between two tasks.
// Its calls that come without the hook are briefed as the tasks of one run are, and so keep their logins.
func patient(t *testing.T) *harness.Sandbox {
	s := harness.NewSandbox(t)
	s.Setenv("TURBO_TTL", "10m")
	s.Setenv("TURBO_RUN_ERA", "one")
	return s
}

// nextEra briefs a call as the hook does after a task that could have changed an identity.
const nextEra = "TURBO_RUN_ERA=two"

// succeed makes a call that must succeed, and returns its result.
func succeed(t *testing.T, s *harness.Sandbox, call harness.Call) map[string]any {
	t.Helper()
	out := s.Call(call)
	require.Zero(t, out.Exit, out.String())
	return out.JSON(t)
}

func stats(t *testing.T, v *backend.VCenter) backend.VCenterStats {
	t.Helper()
	counted, err := v.Stats()
	require.NoError(t, err)
	return counted
}

// calls returns how many calls a collection's daemon has served.
func calls(s *harness.Sandbox, collection string) int {
	for _, daemon := range s.List() {
		if daemon.Collection == collection {
			return daemon.Calls
		}
	}
	return 0
}

func ourCloudCommon(t *testing.T) string {
	return filepath.Join(harness.Root(t), "collection/ansible_collections/cloud/common")
}

func originalCloudCommon(t *testing.T) string {
	return filepath.Join(harness.Env(t, "old").SitePackages(), "ansible_collections/cloud/common")
}

// installCloudCommon puts dir beside the playbook, where it wins over the environment's own.
func installCloudCommon(t *testing.T, s *harness.Sandbox, dir string) {
	require.NoError(t, os.CopyFS(s.Path("collections/ansible_collections/cloud/common"), os.DirFS(dir)))
}

// residents returns the process ids of the sandbox's resident workers.
func residents(t *testing.T, s *harness.Sandbox) (pids []int) {
	t.Helper()
	for _, worker := range residentWorkers(t, s) {
		pids = append(pids, worker.PID)
	}
	return pids
}

func residentWorkers(t *testing.T, s *harness.Sandbox) (workers []protocol.Process) {
	t.Helper()
	for _, daemon := range s.List() {
		var status struct{ Processes []protocol.Process }
		out := s.Turbod("inspect", daemon.Collection, "--json")
		require.NoError(t, json.Unmarshal([]byte(out.Stdout), &status), out.String())
		for _, process := range status.Processes {
			if process.Role == protocol.RoleResident {
				workers = append(workers, process)
			}
		}
	}
	return workers
}

// assertLogins checks that there is one resident worker, and what inspect says of its logins.
func assertLogins(t *testing.T, s *harness.Sandbox, made, reused int) {
	t.Helper()
	workers := residentWorkers(t, s)
	require.Len(t, workers, 1, logs(s))
	assert.EqualValues(t, made, workers[0].Logins, "logins made")
	assert.EqualValues(t, reused, workers[0].LoginsReused, "logins reused")
}

// logs returns the logs of the sandbox's daemons, as JSON.
func logs(s *harness.Sandbox) (text string) {
	for _, daemon := range s.List() {
		text += s.Turbod("logs", daemon.Collection, "--json").Stdout
	}
	return text
}

// assertNoAdapterGaveUp fails if the libraries are no longer as the adapters assume.
func assertNoAdapterGaveUp(t *testing.T, s *harness.Sandbox) {
	t.Helper()
	text := logs(s)
	assert.NotContains(t, text, protocol.CodeAdapterPatch)
	assert.NotContains(t, text, protocol.CodeAdapterFailed)
}

// assertSecretStaysInMemory looks for it in what inspect shows, and in the daemons' and workers' files.
func assertSecretStaysInMemory(t *testing.T, s *harness.Sandbox, secret string) {
	t.Helper()
	for _, daemon := range s.List() {
		assert.NotContains(t, s.Turbod("inspect", daemon.Collection, "--json").Stdout, secret)
	}
	for _, dir := range []string{s.RuntimeDir, s.Tmp} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				text, _ := os.ReadFile(path)
				assert.False(t, strings.Contains(string(text), secret), path)
			}
			return nil
		}))
	}
}

// balance puts a load balancer before a server.
func balance(t *testing.T, addr string) *backend.Balancer {
	return backend.Must(t, func() (*backend.Balancer, error) { return backend.StartBalancer(addr) })
}
