//go:build backends

package install

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// runnerSandbox is a host on which ansible-runner's jobs share their daemons.
func runnerSandbox(t *testing.T) *harness.Sandbox {
	s := harness.NewSandbox(t)
	s.Setenv("PATH", harness.Bin(t)+":"+harness.Env(t, "new").Dir+"/bin:/usr/bin:/bin")
	s.Setenv("TURBO_STRICT", "1")
	s.Setenv("TURBO_TTL", "1h")
	return s
}

// writeJob makes a private data directory, as AWX does, with one credential in the job's
// environment and one in its variables. Its task ends when count files match await.
func writeJob(s *harness.Sandbox, name, await string, count int) string {
	s.Write(name+"/project/library/meet.py", meet.Source)
	s.Write(name+"/project/module_utils/credentials.py", meet.Utils["credentials.py"])
	s.Write(name+"/env/envvars", "API_TOKEN: token-of-"+name+"\n")
	s.Write(name+"/env/extravars", "account: account-of-"+name+"\n")
	s.Write(name+"/project/site.yml", fmt.Sprintf(`
- hosts: localhost
  gather_facts: false
  tasks:
    - meet: {announce: %s, await: "%s", count: %d, account: "{{ account }}"}
`, s.Path(name+".started"), await, count))
	return s.Path(name)
}

// jobResult returns the one task's result from the events in a job's artifacts.
func jobResult(t *testing.T, job string) map[string]any {
	t.Helper()
	var results []map[string]any
	files, _ := filepath.Glob(job + "/artifacts/*/job_events/*.json")
	more, _ := filepath.Glob(job + "/artifacts/job_events/*.json") // Where "process" puts them.
	for _, file := range append(files, more...) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var event struct {
			Event string
			Data  struct{ Res map[string]any } `json:"event_data"`
		}
		require.NoError(t, json.Unmarshal(text, &event))
		if event.Event == "runner_on_ok" {
			results = append(results, event.Data.Res)
		}
	}
	require.Len(t, results, 1)
	return results[0]
}

func TestRunnerPipelineRunsWarm(t *testing.T) {
	t.Parallel()
	s := runnerSandbox(t)
	job := writeJob(s, "job", "/", 1)
	succeed(t, s, "bash", "-o", "pipefail", "-c",
		"ansible-runner transmit job -p site.yml | turbod run ansible-runner worker | ansible-runner process job")

	assert.Equal(t, "token-of-job", jobResult(t, job)["imported_with"])
	require.Len(t, s.List(), 1)
	assert.Equal(t, 1, s.List()[0].Calls)
}

func TestRunnerJobsSeeOnlyTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	const jobs = 8
	s := runnerSandbox(t)
	running := map[string]*harness.Process{}
	for i := range jobs {
		name := fmt.Sprint("job", i)
		// No task ends until all of them run.
		job := writeJob(s, name, s.Path("*.started"), jobs)
		running[name] = s.Start(s.Command(harness.Turbod(t), "run", "ansible-runner", "run", job, "-p", "site.yml"))
	}
	for name, process := range running {
		out := process.Wait()
		require.Zero(t, out.Exit, "%v", out)
		result := jobResult(t, s.Path(name))
		assert.Equal(t, "account-of-"+name, result["account"])
		assert.Equal(t, "token-of-"+name, result["imported_with"])
		assert.Equal(t, "token-of-"+name, result["environ"].(map[string]any)["API_TOKEN"])
		assert.NotContains(t, strings.ReplaceAll(fmt.Sprint(result), "-of-"+name, ""), "-of-job")
	}
	require.Len(t, s.List(), 1)
	assert.Equal(t, jobs, s.List()[0].Calls)
}

// From core 2.19 a task has a session of its own, which ansible-runner's SIGKILL does not reach.
func TestRunnerCancelSparesWhatItWouldInStock(t *testing.T) {
	t.Parallel()
	s := runnerSandbox(t)
	start := func(name string) *harness.Process {
		job := writeJob(s, name, s.Path("release"), 1)
		return s.Start(s.Command(harness.Turbod(t), "run", "ansible-runner", "run", job, "-p", "site.yml"))
	}
	cancelled, kept := start("cancelled"), start("kept")
	announced(s, "kept.started")
	module := announced(s, "cancelled.started")
	require.Equal(t, 2, s.List()[0].Active)

	cancelled.Signal(syscall.SIGTERM) // How AWX and "ansible-runner stop" cancel.
	assert.NotZero(t, cancelled.Wait().Exit)

	stock := s.Start(s.Command(harness.Env(t, "new").Program("ansible-runner"), "run", writeJob(s, "stock", s.Path("release"), 1), "-p", "site.yml"))
	stockModule := announced(s, "stock.started")
	stock.Signal(syscall.SIGTERM)
	assert.NotZero(t, stock.Wait().Exit)
	assert.True(t, harness.Alive(stockModule))
	assert.True(t, harness.Alive(module))

	s.Write("release", "")
	assert.Zero(t, kept.Wait().Exit)
	s.WaitFor("the modules to finish", func() bool { return !harness.Alive(module) && !harness.Alive(stockModule) && s.List()[0].Active == 0 })
}
