package sessions

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

const listVMs = "\n- {name: vms, vmware.vmware_rest.vcenter_vm_info: }"

// A server that refuses new logins and honours old sessions is as one whose password has changed.
func TestATaskThatEndsAnAccountsLoginsIsNoticed(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v := backend.Must(t, backend.StartVCenter)
		play := func(s *harness.Sandbox, way harness.Way, environ ...string) *harness.Report {
			require.NoError(t, v.SetPassword(v.Password))
			return s.Play(harness.Playbook{
				Env: env, Way: way, Pipelining: true, Environ: append(v.Environ(), environ...),
				Tasks: listVMs + listVMs + `
- uri: {url: "` + v.ControlURL() + `?password=changed", validate_certs: false}
- {name: after, vmware.vmware_rest.vcenter_vm_info: , ignore_errors: true}`,
			})
		}
		// The old release, run stock, would start the old server, which keeps its session too.
		way, environ := harness.Stock, []string(nil)
		if env.Core < 19 {
			way, environ = harness.Interpreter, []string{"TURBO_MODE=fork"}
		}
		want := play(harness.NewSandbox(t), way, environ...).Task("after").Result["msg"]
		require.Contains(t, want, "Authentication failure")
		for _, way := range []harness.Way{harness.Run, harness.Interpreter} {
			before := stats(t, v).Logins
			assert.Equal(t, want, play(patient(t), way).Task("after").Result["msg"], way)
			assert.Equal(t, before+1, stats(t, v).Logins, way)
		}
	})
}

func TestALoginLastsUntilATaskCouldHaveChangedIt(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	for _, step := range []struct {
		what, tasks string
		logins      int
	}{
		{"inert and skipped tasks", listVMs + "\n- set_fact: {a: 1}\n- stat: {path: /}\n- {command: 'true', when: false}" + listVMs, 1},
		{"the next run, which ends with a task that is no module", listVMs + "\n- raw: 'true'", 1},
		{"the run after that", listVMs, 2},
		{"a retry", "\n- {vmware.vmware_rest.vcenter_vm_info: , register: r, until: r.attempts | default(0) > 1, retries: 3, delay: 0}", 3},
		{"a lookup that only reads", "\n- debug: {msg: \"{{ lookup('env', 'HOME') }}\"}" + listVMs, 3},
		{"a lookup that runs a program", "\n- debug: {msg: \"{{ lookup('pipe', 'true') }}\"}" + listVMs, 4},
	} {
		s.Play(harness.Playbook{Env: harness.Env(t, "new"), Way: harness.Run, Pipelining: true, Environ: v.Environ(), Tasks: step.tasks})
		require.Equal(t, step.logins, stats(t, v).Logins, step.what)
	}
	assert.Equal(t, 1, stats(t, v).Open, "a dropped session is logged out")
}

func TestTheHookAndTheClientAgreeOnWhatChangesALogin(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), path))
		require.NoError(t, err)
		return string(text)
	}
	hook := read("collection/ansible_collections/turbod/core/plugins/plugin_utils/command/eras.py")
	rows := regexp.MustCompile(`\{(".+"), (".+"), (".+")\},`).FindAllStringSubmatch(read("cmd/turbo-client/eras.go"), -1)
	require.Len(t, rows, 4)
	for _, row := range rows {
		assert.Contains(t, hook, row[1]+": "+row[2])
		assert.Contains(t, hook, row[1]+": "+row[3])
	}
}
