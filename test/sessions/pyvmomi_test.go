//go:build backends

package sessions

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// soap returns a call that names its server in its arguments, so that any two may share a worker.
func soap(t *testing.T, module harness.Module, v *backend.VCenter, user string) harness.Call {
	return harness.Call{Payload: harness.Env(t, "sdks").Payload(t, module), Args: harness.Args{
		"hostname": "127.0.0.1", "port": v.Port, "username": user, "password": v.Password, "validate_certs": false,
	}}
}

var datacenterInfo = harness.Module{Name: "community.vmware.vmware_datacenter_info"}

func TestTwentyPyvmomiTasksMakeOneLogin(t *testing.T) {
	t.Parallel()
	for collection, tasks := range map[string]string{
		"community.vmware": `
- {name: about, community.vmware.vmware_about_info: }
- {name: datacenters, community.vmware.vmware_datacenter_info: }
- {name: pools, community.vmware.vmware_dvs_portgroup_find: {name: DVPG0}}
- {name: again, community.vmware.vmware_datacenter_info: {datacenter: DC0}}`,
		"vmware.vmware": `
- {name: make, vmware.vmware.folder: {absolute_path: /DC0/vm/demo}}
- {name: cluster, vmware.vmware.cluster: {datacenter: DC0, cluster: DC0_C0}}
- {name: again, vmware.vmware.folder: {absolute_path: /DC0/vm/demo}}
- {name: remove, vmware.vmware.folder: {absolute_path: /DC0/vm/other, state: absent}}`,
	} {
		t.Run(collection, func(t *testing.T) {
			t.Parallel()
			v, s := backend.Must(t, backend.StartVCenter), patient(t)
			book := harness.Playbook{Env: harness.Env(t, "sdks"), Pipelining: true, Environ: v.SOAPEnviron(v.Port), Tasks: tasks}
			stock := harness.NewSandbox(t).Play(book)
			require.NoError(t, v.Restart())
			book.Way, book.Tasks = harness.Interpreter, strings.Repeat(tasks, 5)
			warm := s.Play(book)
			require.Len(t, warm.Tasks, 20)
			assert.Equal(t, 1, stats(t, v).Logins)
			assertLogins(t, s, 1, 19)
			assertNoAdapterGaveUp(t, s)
			assertSecretStaysInMemory(t, s, v.Password)
			warm.Tasks = warm.Tasks[:len(stock.Tasks)]
			assert.Empty(t, harness.Diff(stock, warm))

			book.Tasks, book.Environ = tasks, append(book.Environ, nextEra)
			s.Play(book)
			assertLogins(t, s, 2, 22)

			require.Zero(t, s.Turbod("reload", "--all").Exit)
			s.WaitFor("the logout", func() bool { return stats(t, v).Open == 0 })
		})
	}
}

func TestPyvmomiTasksKeepTheirOwnIdentityAndServer(t *testing.T) {
	t.Parallel()
	a, b, s := backend.Must(t, backend.StartVCenter), backend.Must(t, backend.StartVCenter), patient(t)
	calls := []harness.Call{
		soap(t, datacenterInfo, a, "alice"), soap(t, datacenterInfo, a, "bob"), soap(t, datacenterInfo, b, "alice"),
	}
	for range 2 {
		for _, call := range calls {
			succeed(t, s, call)
		}
	}
	assertLogins(t, s, 3, 3)
	beforeA, beforeB := stats(t, a).RequestsByUser, stats(t, b).RequestsByUser
	var running []*harness.Process
	for _, call := range calls {
		running = append(running, s.StartCall(call))
	}
	for _, call := range running {
		out := call.Wait()
		require.Zero(t, out.Exit, out.String())
	}
	assert.Equal(t, map[string]int{"alice": beforeB["alice"], "bob": beforeB["alice"]}, beforeA)
	assert.Greater(t, stats(t, a).RequestsByUser["alice"], beforeA["alice"])
	assert.Greater(t, stats(t, a).RequestsByUser["bob"], beforeA["bob"])
	assert.Greater(t, stats(t, b).RequestsByUser["alice"], beforeB["alice"])
	assert.Len(t, stats(t, b).RequestsByUser, 1)

	call := calls[0]
	succeed(t, s, call)
	call.Args["password"] = "another"
	assert.Contains(t, s.Call(call).JSON(t)["msg"], "Unable to log on")
	call.Args["password"], call.Args["validate_certs"] = a.Password, true
	assert.Contains(t, s.Call(call).JSON(t)["msg"], "CERTIFICATE_VERIFY_FAILED")

	// A session that checked the certificate lasts only while the same authorities are trusted.
	call.Environ = []string{"SSL_CERT_FILE=" + s.Write("ca.pem", s.Read(a.CAFile))}
	succeed(t, s, call)
	logins := stats(t, a).Logins
	succeed(t, s, call)
	assert.Equal(t, logins, stats(t, a).Logins)
	s.Write("ca.pem", s.Read(b.CAFile))
	assert.Contains(t, s.Call(call).JSON(t)["msg"], "CERTIFICATE_VERIFY_FAILED")
}

func TestPyvmomiSessionIsCheckedBeforeUse(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	balancer := balance(t, v.Addr())
	made := 0
	create := soap(t, harness.Module{Name: "vmware.vmware.folder"}, v, "alice")
	create.Args["port"] = balancer.Port()
	createsOnce := func(logins int) {
		t.Helper()
		made++
		create.Args["absolute_path"] = fmt.Sprint("/DC0/vm/folder", made)
		before := stats(t, v)
		assert.Equal(t, true, succeed(t, s, create)["changed"])
		after := stats(t, v)
		assert.Equal(t, 1, after.RequestsByMethod["CreateFolder"]-before.RequestsByMethod["CreateFolder"])
		assert.Equal(t, logins, after.Logins-before.Logins)
	}
	createsOnce(1)
	createsOnce(0)
	for _, silently := range []bool{false, true} {
		balancer.Forget(silently)
		createsOnce(0)
	}
	require.NoError(t, v.RevokeSessions())
	createsOnce(1)
	require.NoError(t, v.Restart())
	createsOnce(1)

	create.Args["port"] = v.Port
	createsOnce(1)
	v.Stop()
	warm := s.Call(create)
	create.Stock = true
	assert.Empty(t, harness.DiffCalls(s.Call(create), warm))
	assert.Contains(t, warm.Stdout, "Connection refused")
	assertNoAdapterGaveUp(t, s)
}

func TestPyvmomiSessionsDoNotPileUp(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	call := soap(t, datacenterInfo, v, "alice")
	call.Environ = []string{"TURBO_MODE=resident"}
	for range 12 {
		succeed(t, s, call)
	}
	assert.Equal(t, 1, stats(t, v).Open)
	assertLogins(t, s, 1, 11)

	// Retiring workers log out, so a server that allows one session is enough.
	require.NoError(t, v.LimitSessions(1))
	require.Zero(t, s.Turbod("reload", "--all").Exit)
	call.Environ = []string{"TURBO_SESSION_MAX_AGE=0.001"}
	for range 3 {
		s.WaitFor("the logout", func() bool { return stats(t, v).Open == 0 })
		succeed(t, s, call)
	}
	s.WaitFor("the logout", func() bool { return stats(t, v).Open == 0 })
	assert.Zero(t, stats(t, v).Refused)

	call.Environ = nil
	succeed(t, s, call)
	assertASlowLogoutIsCutShort(t, s, v)
}

func TestPyvmomiSessionThatATaskLeftChangedIsNotLentAgain(t *testing.T) {
	t.Parallel()
	v, s := backend.Must(t, backend.StartVCenter), patient(t)
	call := soap(t, harness.Module{Name: "community.vmware.probe", Utils: map[string]string{"vmware.py": `
import atexit, ssl
from pyVim import connect
def log_in(params):
    si = connect.SmartConnect(host=params["hostname"], port=params["port"], user=params["username"],
                              pwd=params["password"], sslContext=ssl._create_unverified_context())
    atexit.register(connect.Disconnect, si)
    return si.RetrieveContent()`}, Source: `
from ansible.module_utils.basic import AnsibleModule
from pyVmomi import vim
from ..module_utils.vmware import log_in
module = AnsibleModule({name: {"type": "raw", "no_log": False} for name in "hostname port username password validate_certs do".split()})
content = log_in(module.params)
module.exit_json(value=str(eval(module.params["do"])))`}, v, "alice")
	for statement, open := range map[string]int{
		"content.viewManager.CreateContainerView(content.rootFolder, [], True)": 1,
		"content.propertyCollector.CreatePropertyCollector().Destroy()":         1,
		"content.propertyCollector.CreatePropertyCollector()":                   0,
		"content.sessionManager.Logout()":                                       0,
	} {
		call.Args["do"] = statement
		succeed(t, s, call)
		assert.Equal(t, open, stats(t, v).Open, statement)
	}

	// The check of a session brings the custom fields, which serve until the task's first request.
	const fields = "[field.name for field in content.customFieldsManager.field]"
	for _, step := range []struct {
		statement, want string
		reads           int
	}{
		{"content.about.apiType", "VirtualCenter", 0},
		{fields, "[]", 0},
		{"content.customFieldsManager.AddFieldDefinition('owner', vim.VirtualMachine) and " + fields, "['owner']", 1},
		{fields, "['owner']", 0},
	} {
		call.Args["do"] = step.statement
		before := stats(t, v).RequestsByMethod["Fetch"]
		assert.Equal(t, step.want, succeed(t, s, call)["value"])
		assert.Equal(t, step.reads, stats(t, v).RequestsByMethod["Fetch"]-before, step.statement)
	}
	assertNoAdapterGaveUp(t, s)
}
