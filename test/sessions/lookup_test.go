package sessions

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

//go:embed testdata/counting_lookup.py
var countingLookup string

const countingPath = "collections/ansible_collections/acme/demo/plugins/lookup/counting.py"

func found(task harness.TaskResult) map[string]any {
	answer, _ := task.Result["msg"].(map[string]any)
	return answer
}

func TestLookupCountsInItsCollectionsDaemon(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		installCloudCommon(t, s, ourCloudCommon(t))
		s.Write(countingPath, countingLookup)
		report := s.Play(harness.Playbook{
			Env: env, Environ: []string{"TURBO_CLIENT=" + harness.Client(t), "TURBO_STRICT=1", "TURBO_TTL"},
			Vars: map[string]any{
				"colour": "red", "term": `it's \ é`, "plugin": s.Path(countingPath),
				"unused": []string{"{{ lookup('acme.demo.counting') }}", "{{ undefined }}"}, // Sending it must not template it.
			},
			Tasks: `
- environment: {ANSIBLE_TURBO_LOOKUP_TTL: 600}
  block:
    - {name: count, debug: {msg: "{{ lookup('acme.demo.counting', term, nothing=none) }}"}}
    - {name: count, debug: {msg: "{{ lookup('acme.demo.counting', term, nothing=none) }}"}}
    - {name: fail, debug: {msg: "{{ lookup('acme.demo.counting', 'fail') }}"}, ignore_errors: true}
    - {name: opaque, debug: {msg: "{{ lookup('acme.demo.counting', 'opaque') }}"}, ignore_errors: true}
    - {name: count, debug: {msg: "{{ lookup('acme.demo.counting', term, nothing=none) }}"}}
    - {debug: {msg: "{{ lookup('pipe', 'sed -i s/STEP.=.1/STEP=10/ ' + plugin) }}"}}
    - {name: edited, debug: {msg: "{{ lookup('acme.demo.counting') }}"}}`,
		})
		require.Len(t, report.All("count"), 3)
		for i, task := range report.All("count") {
			assert.Subset(t, found(task), map[string]any{
				"count": float64(i + 1), "colour": "red", "terms": []any{`it's \ é`}, "options": map[string]any{"nothing": nil},
			})
		}
		assert.Contains(t, report.Stderr, "from the lookup")
		assert.Contains(t, report.Task("fail").Result["msg"], "told to fail")
		assert.Contains(t, report.Task("opaque").Result["msg"], "which JSON cannot carry")
		assert.EqualValues(t, 10, found(report.Task("edited"))["count"])
		daemons := s.List()
		require.Len(t, daemons, 1)
		assert.Equal(t, "acme.demo", daemons[0].Collection)
		assert.Equal(t, 6, daemons[0].Calls)
		assert.Greater(t, daemons[0].ExitsInSeconds, 100.0)
	})
}

func TestLookupRunsWithoutADaemon(t *testing.T) {
	t.Parallel()
	for name, environ := range map[string]func(*harness.Sandbox) []string{
		"no client": func(s *harness.Sandbox) []string { return []string{"TURBO_CLIENT", "PATH=" + s.Tmp} },
		"the client on PATH goes cold": func(s *harness.Sandbox) []string {
			return []string{"PATH=" + harness.Bin(t) + ":/usr/bin:/bin", "TURBO_RUNTIME_DIR=" + s.Write("not-a-directory", "")}
		},
	} {
		s := harness.NewSandbox(t)
		installCloudCommon(t, s, ourCloudCommon(t))
		s.Write(countingPath, countingLookup)
		report := s.Play(harness.Playbook{Env: harness.Env(t, "old"), Environ: environ(s), Tasks: `
- {name: twice, debug: {msg: "{{ lookup('acme.demo.counting').count }} {{ lookup('acme.demo.counting').count }}"}}`})
		want := map[bool]string{true: "1 2", false: "1 1"}[name == "no client"]
		assert.Equal(t, want, report.Task("twice").Result["msg"], name)
		assert.Empty(t, s.Daemons())
	}
}

func moidLookupsShareARenewedSession(t *testing.T, env harness.Environment) {
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	installCloudCommon(t, s, ourCloudCommon(t))
	book := harness.Playbook{
		Env: env, Environ: append(v.Environ(), "TURBO_CLIENT="+harness.Client(t), "TURBO_STRICT=1", "SSL_CERT_FILE="+v.CAFile),
		Tasks: strings.Repeat(`
- {name: moid, debug: {msg: "{{ lookup('vmware.vmware_rest.datacenter_moid', '/DC0') }}"}}`, 3),
	}
	for _, task := range s.Play(book).All("moid") {
		assert.Regexp(t, `^datacenter-\d+$`, task.Result["msg"])
	}
	assert.Equal(t, 1, stats(t, v).Logins)
	require.NoError(t, v.RevokeSessions())
	s.Play(book)
	assert.Equal(t, 2, stats(t, v).Logins)
	assert.Equal(t, 6, calls(s, "vmware.vmware_rest"))
	s.Turbod("stop", "--all")
	s.WaitGone()
	assert.Empty(t, s.OldTurboServers())
}

func TestMoidLookupsShareARenewedSession(t *testing.T) {
	t.Parallel()
	moidLookupsShareARenewedSession(t, harness.Env(t, "old"))
}
