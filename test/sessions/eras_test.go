package sessions

import (
	"slices"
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
- raw: ` + env.Python + ` -c "import ssl, urllib.request as r; r.urlopen('` + v.ControlURL() + `?password=changed', context=ssl._create_unverified_context())"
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
		before := stats(t, v).Logins
		assert.Equal(t, want, play(patient(t), harness.Run).Task("after").Result["msg"])
		assert.Equal(t, before+1, stats(t, v).Logins)
		if env.Core >= 19 {
			assert.Equal(t, want, play(harness.NewSandbox(t), harness.Interpreter).Task("after").Result["msg"])
		}
	})
}

func TestALoginLastsUntilATaskCouldHaveChangedIt(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	for _, step := range []struct {
		what, tasks string
		way         harness.Way
		environ     []string
		logins      int
	}{
		{"inert and skipped tasks, and a lookup that only reads", `
- set_fact: {a: "{{ lookup('env', 'HOME') }}"}
- stat: {path: /}
- {command: 'true', when: false}`, harness.Run, nil, 1},
		{"another run, with a task that is no module", "\n- raw: 'true'", harness.Run, nil, 2},
		{"a wait for someone else", "\n- {stat: {path: /}, until: true}", harness.Run, nil, 2},
		{"a lookup that runs a program", "\n- debug: {msg: \"{{ lookup('pipe', 'true') }}\"}", harness.Run, nil, 2},
		{"no hook", "", harness.Interpreter, nil, 2},
		{"no hook, but the user's word", "", harness.Interpreter, []string{"TURBO_KEEP_TOKENS=yes"}, 1},
	} {
		before := stats(t, v).Logins
		s.Play(harness.Playbook{
			Env: harness.Env(t, "new"), Way: step.way, Pipelining: true, Environ: slices.Concat(v.Environ(), step.environ, []string{"TURBO_RUN_ERA"}),
			Tasks: listVMs + step.tasks + listVMs,
		})
		assert.Equal(t, step.logins, stats(t, v).Logins-before, step.what)
	}
	assert.Equal(t, len(residents(t, s)), stats(t, v).Open, "a dropped session is logged out")
	assert.Contains(t, logs(s), "without turbod run, each task logs in anew")
}
