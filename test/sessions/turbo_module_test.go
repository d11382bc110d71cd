package sessions

import (
	_ "embed"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

//go:embed testdata/turbo_probe.py
var turboProbe string

func TestInstalledCloudCommonsDemoCounts(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := patient(t)
		installCloudCommon(t, s, originalCloudCommon(t))
		report := s.Play(harness.Playbook{Env: env, Way: harness.Interpreter, Pipelining: true, Tasks: `
- {name: count, cloud.common.turbo_demo: }
- {name: count, cloud.common.turbo_demo: }
- {name: fail, cloud.common.turbo_fail: {params: {extra: 1}}, ignore_errors: true}
- {name: forked, cloud.common.turbo_demo: , environment: {TURBO_MODE: fork}}
- {name: forked, cloud.common.turbo_demo: , environment: {TURBO_MODE: fork}}
- {name: count, cloud.common.turbo_demo: }`})
		assert.Equal(t, "[1 2 3]", column(report, "count", "counter"))
		assert.Equal(t, "[1 1]", column(report, "forked", "counter"))
		assert.Equal(t, "[ansible.cloud.fail] [1]", column(report, "fail", "msg")+" "+column(report, "fail", "extra"))
		assert.Empty(t, s.OldTurboServers())
	})
}

// column prints one key of the results of all the tasks with this name.
func column(report *harness.Report, name, key string) string {
	var values []any
	for _, task := range report.All(name) {
		values = append(values, task.Result[key])
	}
	return fmt.Sprint(values)
}

func TestOurCloudCommonRunsModulesResidentAndInPlace(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := patient(t)
		installCloudCommon(t, s, ourCloudCommon(t))
		s.Install(harness.Module{Name: "acme.demo.probe", Source: turboProbe})
		const block = `
- environment: {TURBO_MODE: "%[1]s", TURBO_STRICT: %[2]t}
  block:
    - {name: %[1]s plain, acme.demo.probe: {end: plain, data: {a: null}}}
    - name: %[1]s endings
      acme.demo.probe: {end: "{{ item }}", secret: hunter22}
      loop: [success, failure, unexpected, status]
      ignore_errors: true
    - {name: %[1]s plain, acme.demo.probe: {end: plain, data: {a: null}}}`
		tasks := fmt.Sprintf(block, "auto", true) + fmt.Sprintf(block, "off", false)
		report := s.Play(harness.Playbook{Env: env, Way: harness.Interpreter, Pipelining: true, Tasks: tasks})

		assert.Equal(t, "[1 6]", column(report, "auto plain", "count"))
		assert.Equal(t, "[true true]", column(report, "auto plain", "embedded"))
		assert.Equal(t, "[1 1]", column(report, "off plain", "count"))
		assert.Equal(t, "[false false]", column(report, "off plain", "embedded"))
		for _, mode := range []string{"auto", "off"} {
			for _, task := range report.All(mode + " plain") {
				assert.Subset(t, task.Result, map[string]any{
					"one_loop": true, "collection": "acme.demo", "raw": "bytes", "cwd": "work",
					"data": map[string]any{"a": nil},
				}, mode)
				assert.Len(t, task.Result["warnings"], 2, mode)
			}
			ends := report.Task(mode + " endings").Result["results"].([]any)
			require.Len(t, ends, 4)
			assert.Equal(t, "failed", report.Task(mode+" endings").Status)
			assert.Subset(t, ends[0], map[string]any{"changed": true, "extra": 1.0}, mode)
			assert.Subset(t, ends[1], map[string]any{"changed": false, "extra": 2.0}, mode)
			assert.Regexp(t, "^no ", ends[1].(map[string]any)["msg"], mode)
			assert.Subset(t, ends[2], map[string]any{"msg": "odd"}, mode)
			assert.Subset(t, ends[3], map[string]any{"rc": 3.0}, mode)
		}
		assert.NotContains(t, report.Stdout, "no hunter22")
		assert.Equal(t, 6, calls(s, "acme.demo"))
		assert.Empty(t, s.OldTurboServers())
	})
}

func TestTurboModeThatASettingLeavesOffKeepsNoState(t *testing.T) {
	t.Parallel()
	s := patient(t)
	payload := harness.Env(t, "old").Payload(t, harness.Module{
		Name: "acme.demo.optional", Utils: map[string]string{"state.py": "calls = []"},
		Source: `
import os
from ansible.module_utils.basic import AnsibleModule
from ..module_utils.state import calls
if os.environ.get("FAST"):
    from ansible_collections.cloud.common.plugins.module_utils.turbo.module import AnsibleTurboModule as AnsibleModule
def main():
    calls.append(1)
    AnsibleModule({}).exit_json(calls=len(calls))
if __name__ == "__main__":
    main()`,
	})
	for n := 1; n <= 2; n++ {
		assert.EqualValues(t, 1, succeed(t, s, harness.Call{Payload: payload})["calls"])
		assert.EqualValues(t, n, succeed(t, s, harness.Call{Payload: payload, Environ: []string{"FAST=1"}})["calls"])
	}
}

func TestEnableTurboModeStartsNoOldServer(t *testing.T) {
	t.Parallel()
	s := patient(t)
	payload := harness.Env(t, "old").Payload(t, harness.Module{Name: "kubernetes.core.k8s_info"})
	// The old server would start in the module's constructor, so no cluster is needed.
	args := harness.Args{"kind": "Pod", "kubeconfig": s.Write("kubeconfig", "{}")}
	want := s.Call(harness.Call{Payload: payload, Args: args, Stock: true}).JSON(t)["msg"]
	require.Contains(t, want, "kube-config")
	for _, mode := range []string{"auto", "auto", "fork", "resident"} {
		environ := []string{"ENABLE_TURBO_MODE=1", "TURBO_MODE=" + mode}
		assert.Equal(t, want, s.Call(harness.Call{Payload: payload, Args: args, Environ: environ}).JSON(t)["msg"])
	}
	assert.Empty(t, s.OldTurboServers())
}

func TestCollectionThatAlwaysUsesTurboModeStartsNoOldServer(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	call := at(t, harness.Env(t, "old"), v, "alice")
	for _, mode := range []string{"fork", "auto", "resident"} {
		call.Environ = []string{"TURBO_MODE=" + mode}
		assert.Contains(t, fmt.Sprint(succeed(t, s, call)["value"]), "DC0")
	}
	assert.Equal(t, 2, stats(t, v).Logins)
	assert.Empty(t, s.OldTurboServers())
}
