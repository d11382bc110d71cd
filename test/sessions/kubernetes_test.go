//go:build backends

package sessions

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

// A cluster is one test's view of an API server.
type cluster struct {
	*harness.Sandbox
	t   *testing.T
	env harness.Environment
	eks *backend.EKS
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	eks := backend.Must(t, backend.StartEKS)
	run := func(t *testing.T, name, env string, parallel bool, test func(cluster)) {
		t.Run(name, func(t *testing.T) {
			if parallel {
				t.Parallel()
			}
			c := cluster{patient(t), t, harness.Env(t, env), eks}
			test(c)
			assertNoAdapterGaveUp(t, c.Sandbox)
		})
	}
	t.Run("shared", func(t *testing.T) {
		run(t, "twenty tasks run the token program once", "new", true, cluster.twentyTasksRunThePluginOnce)
		run(t, "only known plugins are kept unless asked", "new", true, cluster.settingChoosesThePlugins)
		run(t, "forgotten connections", "new", true, cluster.forgottenConnectionsCostNoTask)
		run(t, "collections that borrow the helper", "new", true, cluster.borrowersRunResident)
		run(t, "inline keys are on no disk after a task", "new", true, cluster.inlineKeysStayInMemory)
		run(t, "inline keys are on no disk after a task of an old collection", "old", true, cluster.inlineKeysStayInMemory)
		run(t, "discovery is current for each identity", "old", true, cluster.discoveryIsCurrent)
	})
	run(t, "a refused token is replaced", "new", false, cluster.refusedTokenIsReplaced)
}

func (c cluster) kubeconfig(name string, config backend.Kubeconfig) string {
	require.NoError(c.t, c.eks.WriteKubeconfig(c.Path(name), config))
	return c.Path(name)
}

// withPlugin returns a kubeconfig whose plugin has this name, and takes its keys from ~/.aws.
func (c cluster) withPlugin(name string) string {
	command, err := c.eks.Plugin(c.Work, name)
	require.NoError(c.t, err)
	return c.kubeconfig(name+".config", backend.Kubeconfig{Exec: append(command, "--profile", "default")})
}

func credentialsOf(key string) string {
	return "[default]\naws_secret_access_key=dummy\naws_access_key_id=" + key + "\n"
}

func (c cluster) pluginRuns() int {
	text, _ := os.ReadFile(c.Path("runs"))
	return strings.Count(string(text), "\n")
}

func (c cluster) apply(kubeconfig, definition string, environ ...string) harness.Call {
	return harness.Call{
		Payload: c.env.Payload(c.t, harness.Module{Name: "kubernetes.core.k8s"}), Environ: environ,
		Args: harness.Args{"kubeconfig": kubeconfig, "definition": definition},
	}
}

// generate creates a ConfigMap under a new name, a request that must not be made twice.
func (c cluster) generate(kubeconfig, label string) harness.Call {
	return c.apply(kubeconfig, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-, namespace: default, labels: {test: %s}}}", label))
}

func (c cluster) count(label string) int {
	response, err := c.eks.Get("/api/v1/configmaps?labelSelector=test=" + label)
	require.NoError(c.t, err)
	defer response.Body.Close()
	var list struct{ Items []any }
	require.NoError(c.t, json.NewDecoder(response.Body).Decode(&list))
	return len(list.Items)
}

const review = "{apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview, metadata: {generateName: a-}}"

func userIn(result map[string]any) any {
	return result["result"].(map[string]any)["status"].(map[string]any)["userInfo"].(map[string]any)["username"]
}

func (c cluster) whoAmI(kubeconfig string, environ ...string) any {
	c.t.Helper()
	return userIn(succeed(c.t, c.Sandbox, c.apply(kubeconfig, review, environ...)))
}

func (c cluster) inlinePair(kubeconfig string) (certificate, key string) {
	var config struct {
		Users []struct{ User map[string][]byte }
	}
	require.NoError(c.t, json.Unmarshal([]byte(c.Read(kubeconfig)), &config))
	return string(config.Users[0].User["client-certificate-data"]), string(config.Users[0].User["client-key-data"])
}

func (c cluster) inlineKeysStayInMemory() {
	balancer := balance(c.t, c.eks.Addr())
	inline := c.kubeconfig("inline", backend.Kubeconfig{User: "carol", Inline: true, Addr: balancer.Addr()})
	read := harness.Call{
		Payload: c.env.Payload(c.t, harness.Module{Name: "kubernetes.core.k8s_info"}),
		Args:    harness.Args{"kubeconfig": inline, "kind": "Namespace", "name": "default"},
	}
	daveCertificate, daveKey := c.inlinePair(c.kubeconfig("dave", backend.Kubeconfig{User: "dave", Inline: true}))
	certificate, key := c.inlinePair(inline)
	secrets := []string{certificate, key, daveCertificate, daveKey, c.Read(c.eks.CAFile)}
	task := func() harness.Output {
		out := c.Call(read)
		require.Zero(c.t, out.Exit, out)
		for _, secret := range secrets {
			assertSecretStaysInMemory(c.t, c.Sandbox, secret)
		}
		return out
	}
	c.WaitFor("a connection to be reused", func() bool {
		before := balancer.Connections()
		task()
		return balancer.Connections() == before
	})
	balancer.Forget(false) // The kept client needs its key again.
	warm := task()
	read.Stock = true
	assert.Empty(c.t, harness.DiffCalls(c.Call(read), warm))
	read.Stock = false

	// This plugin gives dave's certificate.
	answer, err := json.Marshal(harness.Args{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": harness.Args{
		"clientCertificateData": daveCertificate, "clientKeyData": daveKey,
	}})
	require.NoError(c.t, err)
	plugin := c.kubeconfig("plugin", backend.Kubeconfig{Exec: []string{"cat", c.Write("answer", string(answer))}})
	assert.Equal(c.t, "dave", c.whoAmI(plugin))
	assert.Equal(c.t, "carol", c.whoAmI(inline))
	task()
	assert.Len(c.t, residents(c.t, c.Sandbox), 1)
}

func (c cluster) twentyTasksRunThePluginOnce() {
	c.Write(c.Home+"/.aws/credentials", credentialsOf("FIRST"))
	config := c.withPlugin("aws")
	report := c.Play(harness.Playbook{
		Env: c.env, Way: harness.Interpreter, Pipelining: true, Environ: []string{"KUBECONFIG=" + config},
		Tasks: strings.Repeat(`
- {name: before, kubernetes.core.k8s: {definition: `+review+`}}
- kubernetes.core.k8s: {kind: ConfigMap, namespace: default, name: twenty, definition: {data: {a: b}}}
- kubernetes.core.k8s_json_patch: {kind: ConfigMap, namespace: default, name: twenty, patch: [{op: replace, path: /data/a, value: c}]}
- kubernetes.core.k8s_info: {kind: ConfigMap, namespace: default, name: twenty}`, 5) + fmt.Sprintf(`
- {name: runs, debug: {msg: "{{ lookup('file', 'runs') }}"}}
- copy: {dest: %s/.aws/credentials, content: %q}
- {name: after, kubernetes.core.k8s: {definition: %s}}`, c.Home, credentialsOf("OTHER"), review),
	})
	assert.Equal(c.t, "run", report.Task("runs").Result["msg"])
	for _, task := range report.All("before") {
		assert.Equal(c.t, "FIRST", userIn(task.Result))
	}
	assert.Equal(c.t, "OTHER", userIn(report.Task("after").Result))
	assertLogins(c.t, c.Sandbox, 2, 19)
	assertSecretStaysInMemory(c.t, c.Sandbox, "k8s-aws-v1.")
}

func (c cluster) settingChoosesThePlugins() {
	c.Write(c.Home+"/.aws/credentials", credentialsOf("FIRST")+"[second]\naws_secret_access_key=dummy\naws_access_key_id=SECOND\n")
	known, unknown := c.withPlugin("aws"), c.withPlugin("wrapper")
	runsFor := func(config, want string, environ ...string) int {
		before := c.pluginRuns()
		assert.Equal(c.t, want, c.whoAmI(config, environ...))
		return c.pluginRuns() - before
	}
	assert.Equal(c.t, 1, runsFor(known, "FIRST"))
	assert.Equal(c.t, 1, runsFor(known, "FIRST", "TURBO_KEEP_TOKENS=no"))
	assert.Equal(c.t, 1, runsFor(unknown, "FIRST", "TURBO_KEEP_TOKENS=yes"))
	assert.Equal(c.t, 0, runsFor(unknown, "FIRST", "TURBO_KEEP_TOKENS=yes"))
	assert.NotContains(c.t, logs(c.Sandbox), protocol.CodeTokenNotKept)
	assert.Equal(c.t, 1, runsFor(unknown, "FIRST"))
	assert.Contains(c.t, logs(c.Sandbox), protocol.CodeTokenNotKept)

	// Neither another kubeconfig nor a rewritten one gets the kept token.
	assert.Equal(c.t, 0, runsFor(c.kubeconfig("plain", backend.Kubeconfig{User: "bob"}), "bob"))
	assert.Equal(c.t, 0, runsFor(known, "FIRST"))
	assert.Equal(c.t, 1, runsFor(known, "FIRST", nextEra))
	c.Write("second.config", strings.Replace(c.Read(known), `"--profile","default"`, `"--profile","second"`, 1))
	calls := []*harness.Process{c.StartCall(c.apply(c.Path("second.config"), review)), c.StartCall(c.apply(known, review))}
	assert.Equal(c.t, "SECOND", userIn(calls[0].Wait().JSON(c.t)))
	assert.Equal(c.t, "FIRST", userIn(calls[1].Wait().JSON(c.t)))
}

func (c cluster) refusedTokenIsReplaced() {
	c.Write(c.Home+"/.aws/credentials", credentialsOf("FIRST"))
	config := c.withPlugin("aws")
	succeed(c.t, c.Sandbox, c.generate(config, "refused"))
	require.NoError(c.t, c.eks.RevokeTokens())
	for range 2 {
		succeed(c.t, c.Sandbox, c.generate(config, "refused"))
	}
	assert.Equal(c.t, 3, c.count("refused"))
	assert.Equal(c.t, 2, c.pluginRuns())

	require.NoError(c.t, c.eks.Restart())
	assert.Equal(c.t, "FIRST", c.whoAmI(config))
	c.eks.Stop()
	call := c.generate(config, "refused")
	warm := c.Call(call)
	assert.Equal(c.t, 2, c.pluginRuns())
	call.Stock = true
	for _, out := range []harness.Output{c.Call(call), warm} {
		assert.Equal(c.t, 1, out.Exit)
		assert.Contains(c.t, out.Stdout, "Connection refused")
	}
}

func (c cluster) forgottenConnectionsCostNoTask() {
	balancer := balance(c.t, c.eks.Addr())
	config := c.kubeconfig("config", backend.Kubeconfig{Addr: balancer.Addr()})
	create := c.generate(config, "forgotten")
	read := c.apply(config, "{apiVersion: v1, kind: Namespace, metadata: {name: default}}")
	succeed(c.t, c.Sandbox, read)
	for _, silently := range []bool{false, true} {
		for _, call := range []harness.Call{create, read} {
			balancer.Forget(silently)
			succeed(c.t, c.Sandbox, call)
		}
	}
	assert.Equal(c.t, 2, c.count("forgotten"))
	assert.Equal(c.t, 5, balancer.Connections())
	assert.Len(c.t, residents(c.t, c.Sandbox), 1)
}

func (c cluster) borrowersRunResident() {
	config := c.kubeconfig("config", backend.Kubeconfig{User: "alice"})
	manual, err := os.ReadFile(harness.Root(c.t) + "/docs/resident.md")
	require.NoError(c.t, err)
	for collection, module := range map[string]string{"community.okd": "k8s", "kubevirt.core": "kubevirt_vm_info"} {
		call := c.apply(config, review)
		call.Payload = c.env.Payload(c.t, harness.Module{Name: collection + "." + module})
		if module != "k8s" {
			delete(call.Args, "definition")
		}
		succeed(c.t, c.Sandbox, call)
		assert.Contains(c.t, string(manual), "`"+collection+"`")
	}
	assert.Len(c.t, residents(c.t, c.Sandbox), 2)

	const own = "collections/ansible_collections/acme/kube/plugins/"
	c.Write(own+"module_utils/kept.py", "calls = []")
	c.Write(own+"modules/count.py", `
from ansible.module_utils.basic import AnsibleModule
from ansible_collections.acme.kube.plugins.module_utils.kept import calls
from ansible_collections.kubernetes.core.plugins.module_utils.k8s import client
calls.append(None)
AnsibleModule({}).exit_json(calls=len(calls))`)
	played := c.Play(harness.Playbook{Env: c.env, Way: harness.Run, Tasks: "- {name: count, acme.kube.count: }\n- {name: count, acme.kube.count: }"})
	assert.EqualValues(c.t, 1, played.All("count")[1].Result["calls"], "an unknown collection's globals do not last")
}

func (c cluster) discoveryIsCurrent() {
	alice, bob := c.kubeconfig("alice", backend.Kubeconfig{User: "alice"}), c.kubeconfig("bob", backend.Kubeconfig{User: "bob"})
	define := func(state, scope string) {
		call := c.apply(alice, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.org},
			spec: {group: example.org, scope: `+scope+`, names: {plural: things, kind: Thing},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		call.Args["definition"] = strings.ReplaceAll(call.Args["definition"].(string), "\t", " ")
		call.Args["state"] = state
		succeed(c.t, c.Sandbox, call)
		c.WaitFor("the server's discovery", func() bool {
			response, err := c.eks.Get("/apis/example.org/v1/things")
			require.NoError(c.t, err)
			_ = response.Body.Close()
			group, err := c.eks.Get("/apis/example.org/v1")
			require.NoError(c.t, err)
			_ = group.Body.Close()
			return (response.StatusCode == http.StatusOK) == (state == "present") && group.StatusCode == response.StatusCode
		})
	}
	thing := func(config, name string) harness.Call {
		return c.apply(config, "{apiVersion: example.org/v1, kind: Thing, metadata: {namespace: default, name: "+name+"}}")
	}
	define("present", "Namespaced")
	for _, config := range []string{alice, bob, alice, bob} {
		succeed(c.t, c.Sandbox, thing(config, "one"))
	}
	define("absent", "Namespaced")
	define("present", "Cluster")
	// A kind that is not found makes the library refresh the file that both identities share.
	assert.Contains(c.t, c.Call(c.apply(alice, "{apiVersion: v1, kind: Nothing, metadata: {name: a}}")).String(), "Failed to find")
	assert.Equal(c.t, true, succeed(c.t, c.Sandbox, thing(bob, "two"))["changed"])
	assert.Len(c.t, residents(c.t, c.Sandbox), 1)
}
