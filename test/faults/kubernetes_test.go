//go:build backends || scale

package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

// A clusterRun is one run of testdata/kubernetes.yml, which waits twice for the test to act on the server.
type clusterRun struct {
	box
	*harness.Playing
	restarted, stopped func()
}

func kubernetesIdentitiesClustersAndRestarts(t *testing.T, env string, keeping harness.Way) {
	t.Parallel()
	a, other := backend.Must(t, backend.StartKube), backend.Must(t, backend.StartKube)
	t.Run("keeps its client", func(t *testing.T) { newBox(t).keepsItsClient(a, env, keeping) })

	// The runs share one restart and one stop. They also share an object's name, so they take turns.
	var all []clusterRun
	for turn, way := range append([]harness.Way{harness.Stock}, warmWays...) {
		all = append(all, startClusterRun(newBox(t), a, other, env, way))
		all[turn].awaitPause(1)
	}
	require.NoError(t, a.Restart())
	for _, run := range all {
		run.restarted()
	}
	for _, run := range all {
		run.awaitPause(2)
	}
	a.Stop()
	for _, run := range all {
		run.stopped()
	}

	stock := all[0].report(t)
	for i, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			assertSame(t, stock, all[i+1].report(t))
			assert.Equal(t, 19, all[i+1].warmCalls())
		})
	}
}

func startClusterRun(b box, a, other *backend.Kube, env string, way harness.Way) clusterRun {
	require.NoError(b.t, a.WriteKubeconfig(b.Path("carol"), backend.Kubeconfig{User: "carol", Inline: true}))
	require.NoError(b.t, a.WriteKubeconfig(b.Path("alice"), backend.Kubeconfig{User: "alice", Insecure: true}))
	require.NoError(b.t, other.WriteKubeconfig(b.Path("bob"), backend.Kubeconfig{User: "bob"}))
	run := clusterRun{box: b, restarted: b.gate("restarted"), stopped: b.gate("stopped")}
	describe := func(k *backend.Kube) any { return map[string]any{"URL": k.URL, "CAFile": k.CAFile, "Tokens": k.Tokens} }
	run.Playing = b.StartPlay(harness.Playbook{
		Env: harness.Env(b.t, env), Way: way, Pipelining: true, Hosts: 2, Plays: testdata(b.t, "kubernetes.yml"),
		Vars: map[string]any{"a": describe(a), "b": describe(other), "object": "faults-" + env},
	})
	return run
}

// awaitPause gives each module call two minutes, since a stock one takes many seconds on a busy
// machine. A loop prints nothing between its calls, but its processes change.
func (r clusterRun) awaitPause(count int) {
	var before string
	var since time.Time
	for ; len(r.marks("waiting")) < count; time.Sleep(200 * time.Millisecond) {
		require.False(r.t, ended(r.Process), "the playbook ended early: %s%s", r.Stdout(), r.Stderr())
		if now := fmt.Sprint(r.Stdout(), r.Processes()); now != before {
			before, since = now, time.Now()
		}
		require.Less(r.t, time.Since(since), 2*time.Minute, "the playbook is stuck: %s", before)
	}
}

var objectAddress = regexp.MustCompile(`0x[0-9a-f]{8,}`)

// report checks whom the server took each task for, and blanks the addresses in Python's messages.
func (r clusterRun) report(t *testing.T) *harness.Report {
	report := r.Wait()
	assertOutcomes(t, report)
	for i, task := range report.Tasks {
		text, err := json.Marshal(task.Result)
		require.NoError(t, err)
		if _, user, named := strings.Cut(task.Name, ", as "); named {
			assert.Contains(t, string(text), `"username":"`+user+`"`, task.Name)
		}
		report.Tasks[i].Volatile = []string{"uid", "resourceVersion", "creationTimestamp", "time", "extra"}
		report.Tasks[i].Result = nil
		require.NoError(t, json.Unmarshal(objectAddress.ReplaceAll(text, nil), &report.Tasks[i].Result))
	}
	return report
}

// keepsItsClient checks that different modules share one connection.
func (b box) keepsItsClient(kube *backend.Kube, env string, way harness.Way) {
	addr, connections := countConnections(b.t, kube.Addr())
	require.NoError(b.t, kube.WriteKubeconfig(b.Path("config"), backend.Kubeconfig{User: "carol", Inline: true}))
	b.Write("config", strings.ReplaceAll(b.Read("config"), kube.Addr(), addr))
	b.Play(harness.Playbook{Env: harness.Env(b.t, env), Way: way, Environ: []string{"KUBECONFIG=" + b.Path("config")}, Tasks: `
- kubernetes.core.k8s_info: {kind: Namespace}
- kubernetes.core.k8s: {kind: Namespace, name: default}
- kubernetes.core.k8s_info: {kind: ConfigMap, namespace: default}
`})
	assert.EqualValues(b.t, 1, connections.Load())
	assert.Equal(b.t, 3, b.daemon().Calls)
	assert.Empty(b.t, b.reasons(protocol.EventSkip), "the template must hold the SDK")
}

// countConnections forwards a loopback port to target.
func countConnections(t *testing.T, target string) (addr string, count *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	count = new(atomic.Int64)
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			count.Add(1)
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pump(server, client)
			go pump(client, server)
		}
	}()
	return listener.Addr().String(), count
}
