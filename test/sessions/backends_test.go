//go:build backends

package sessions

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// withVMwareRest4 has the last line of vmware_rest on aiohttp. Its modules close their event loop.
const withVMwareRest4 = "core-2.20"

func TestFiftyForksOfVMwareRestLeaveNothing(t *testing.T) {
	v, s := backend.Must(t, backend.StartVCenter), harness.NewSandbox(t)
	report := s.Play(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Interpreter, Hosts: 50,
		Environ: append(v.Environ(), "TURBO_TTL", "ANSIBLE_TURBO_LOOKUP_TTL=10"),
		Tasks:   "- {name: vms, vmware.vmware_rest.vcenter_vm_info: }",
	})
	require.Len(t, report.All("vms"), 50)
	for _, task := range report.All("vms") {
		assert.Contains(t, fmt.Sprint(task.Result["value"]), "DC0_H0_VM0")
	}
	assert.Len(t, s.Daemons(), 1)
	assert.Equal(t, 50, calls(s, "vmware.vmware_rest"))
	assert.Empty(t, s.OldTurboServers())
	s.WaitGone()
	assert.Empty(t, s.List())
	t.Logf("%+v", stats(t, v))
}

func TestModulesThatCloseTheirLoop(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	installCloudCommon(t, s, originalCloudCommon(t))
	report := s.Play(harness.Playbook{
		Env: harness.Env(t, withVMwareRest4), Way: harness.Interpreter, Pipelining: true, Environ: v.Environ(),
		Tasks: strings.Repeat(`
- {name: plain, vmware.vmware_rest.vcenter_vm_info: }
- {name: turbo, vmware.vmware_rest.vcenter_vm_info: , environment: {VMWARE_ENABLE_TURBO: 1}}
- {name: other, vmware.vmware_rest.appliance_shutdown_info: }`, 3),
	})
	assert.Contains(t, column(report, "plain", "value"), "DC0_H0_VM0")
	assert.Equal(t, column(report, "plain", "value"), column(report, "turbo", "value"))
	for _, task := range report.All("turbo") {
		assert.Len(t, task.Result["warnings"], 1)
	}
	assert.Equal(t, 2, stats(t, v).Logins, "one for each environment")
	assert.Empty(t, s.OldTurboServers())
}

func TestMoidLookupsOnACoreThatBrokeTurboMode(t *testing.T) {
	t.Parallel()
	moidLookupsShareARenewedSession(t, harness.Env(t, withVMwareRest4))
}

func TestKubernetesLookupRunsInTheDaemonWithItsOwnIdentity(t *testing.T) {
	t.Parallel()
	kube, s := backend.Must(t, backend.StartKube), patient(t)
	installCloudCommon(t, s, ourCloudCommon(t))
	require.NoError(t, kube.WriteKubeconfig(s.Path("kubeconfig"), backend.Kubeconfig{}))
	report := s.Play(harness.Playbook{
		Env:     harness.Env(t, "old"),
		Environ: []string{"ENABLE_TURBO_MODE=1", "TURBO_CLIENT=" + harness.Client(t), "TURBO_STRICT=1"},
		Vars:    map[string]any{"config": s.Path("kubeconfig"), "url": kube.URL, "ca": kube.CAFile, "guest": kube.Tokens["guest"]},
		Tasks: strings.Repeat(`
- name: admin
  debug: {msg: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default', kubeconfig=config).metadata.name }}"}
- name: guest
  debug: {msg: "{{ lookup('kubernetes.core.k8s', kind='Namespace', host=url, ca_cert=ca, api_key=guest) }}"}
  ignore_errors: true`, 2),
	})
	assert.Equal(t, "[default default]", column(report, "admin", "msg"))
	for _, task := range report.All("guest") {
		assert.Contains(t, task.Result["msg"], "Forbidden")
	}
	assert.Equal(t, 4, calls(s, "kubernetes.core"))
	assert.Len(t, residents(t, s), 1)
}

func TestMixedAWSPlaybookGivesStockResults(t *testing.T) {
	t.Parallel()
	moto := backend.Must(t, backend.StartMoto)
	book := harness.Playbook{Env: harness.Env(t, "new"), Pipelining: true, Environ: moto.Environ(), Tasks: `
- vars: {volatile: [create_date, creation_date, last_modified, response_metadata, url]}
  block:
    - {name: bucket, amazon.aws.s3_bucket: {name: demo, tags: {a: b}}}
    - {name: vpc, amazon.aws.ec2_vpc_net: {name: demo, cidr_block: 10.1.0.0/16}}
    - {name: user, amazon.aws.iam_user: {name: demo, state: present}}
    - {name: put, amazon.aws.s3_object: {bucket: demo, object: note, content: hello, mode: put}}
    - {name: get, amazon.aws.s3_object: {bucket: demo, object: note, mode: getstr}}
    - {name: missing, amazon.aws.s3_object: {bucket: demo, object: none, mode: getstr}, ignore_errors: true}
    - {name: vpcs, amazon.aws.ec2_vpc_net_info: {filters: {"tag:Name": demo}, debug_botocore_endpoint_logs: true}}
    - {name: elsewhere, amazon.aws.ec2_vpc_net_info: {filters: {"tag:Name": demo}, region: eu-west-1}}
    - {name: user again, amazon.aws.iam_user: {name: demo, state: present}}`}
	require.NoError(t, moto.Reset())
	stock := harness.NewSandbox(t).Play(book)
	require.NoError(t, moto.Reset())
	book.Way = harness.Interpreter
	s := patient(t)
	warm := s.Play(book)
	assert.Empty(t, harness.Diff(stock, warm))
	assert.Equal(t, "hello", warm.Task("get").Result["contents"])
	assert.NotContains(t, s.Turbod("logs", "amazon.aws").Stdout, "a resident worker:", "one worker should serve the whole play")
	assert.Len(t, residents(t, s), 1)
}

func TestResidentRetiresOnCallCount(t *testing.T) {
	c := newCounter(t)
	for n := 1; n <= 1000; n++ {
		require.Equal(t, strconv.Itoa(n), c.call(""))
	}
	assert.Equal(t, "1", c.call(""))
	assert.Contains(t, c.log(), "it served 1000 calls")
}

func TestTurbodRunKeepsTheInstalledDemoModuleAndLookupCounting(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := patient(t)
		require.NoError(t, os.CopyFS(s.Home+"/.ansible/collections/ansible_collections/cloud/common", os.DirFS(originalCloudCommon(t))))
		report := s.Play(harness.Playbook{Env: env, Way: harness.Run, Tasks: strings.Repeat(`
- {name: module, cloud.common.turbo_demo: }
- {name: lookup, debug: {msg: "{{ query('cloud.common.turbo_demo')[-1].split()[-1] }}"}}`, 3)})
		assert.Equal(t, "[1 2 3]", column(report, "module", "counter"))
		assert.Equal(t, "[1 2 3]", column(report, "lookup", "msg"))
		assert.Empty(t, s.OldTurboServers())
	})
}
