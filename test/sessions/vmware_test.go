package sessions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

func vmware(t *testing.T, env harness.Environment, module string) *harness.Payload {
	return env.Payload(t, harness.Module{Name: "vmware.vmware_rest." + module})
}

// at returns a call that names its server in its arguments, so that any two may share a worker.
func at(t *testing.T, env harness.Environment, v *backend.VCenter, user string) harness.Call {
	return harness.Call{Payload: vmware(t, env, "vcenter_datacenter_info"), Args: harness.Args{
		"vcenter_hostname": v.Addr(), "vcenter_username": user, "vcenter_password": v.Password,
		"vcenter_validate_certs": false,
	}}
}

func TestTwentySerialTasksMakeOneLogin(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v, s := backend.Must(t, backend.StartVCenter), patient(t)
		report := s.Play(harness.Playbook{
			Env: env, Way: harness.Interpreter, Pipelining: true,
			// aiohttp resolves a name in a thread, which must not cost the worker its life.
			Environ: append(v.Environ(), "VMWARE_HOST="+strings.Replace(v.Addr(), "127.0.0.1", "localhost", 1)),
			Tasks: strings.Repeat(`
- {name: vms, vmware.vmware_rest.vcenter_vm_info: }
- {name: shutdown, vmware.vmware_rest.appliance_shutdown_info: }`, 10),
		})
		require.Len(t, report.Tasks, 20)
		for _, task := range report.All("vms") {
			assert.Contains(t, fmt.Sprint(task.Result), "DC0_H0_VM1")
		}
		assert.Equal(t, 1, stats(t, v).Logins)
		assertLogins(t, s, 1, 19)
		assertNoAdapterGaveUp(t, s)
		assert.Equal(t, 20, calls(s, "vmware.vmware_rest"))
		assert.Empty(t, s.OldTurboServers())
	})
}

func TestRevokedSessionIsRenewedAndNoRequestRunsTwice(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v, s := backend.Must(t, backend.StartVCenter), patient(t)
		read := at(t, env, v, "alice")
		write := at(t, env, v, "alice")
		write.Payload, write.Args["state"] = vmware(t, env, "appliance_shutdown"), "cancel"
		for _, call := range []harness.Call{read, write} {
			start := stats(t, v)
			first := s.Call(call)
			require.Zero(t, first.Exit, first.String())
			before := stats(t, v)
			require.NoError(t, v.RevokeSessions())
			assert.Empty(t, harness.DiffCalls(first, s.Call(call)))
			after := stats(t, v)
			assert.Equal(t, before.Logins+1, after.Logins)
			assert.Equal(t, before.Requests-start.Requests, after.Requests-before.Requests)
		}
		assert.Equal(t, 3, stats(t, v).Logins)
	})
}

func TestVCenterSessionOutlivesForgottenConnections(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v, s := backend.Must(t, backend.StartVCenter), patient(t)
		balancer := balance(t, v.Addr())
		// The old release asks about all machines at once, each on a connection of its own.
		call := at(t, env, v, "alice")
		call.Payload, call.Args["vcenter_hostname"] = vmware(t, env, "vcenter_vm_info"), balancer.Addr()
		first := s.Call(call)
		require.Zero(t, first.Exit, first.String())
		each := stats(t, v).Requests
		for _, silently := range []bool{false, true} {
			balancer.Forget(silently)
			assert.Empty(t, harness.DiffCalls(first, s.Call(call)))
		}
		assert.Equal(t, 3*each, stats(t, v).Requests)
		assert.Equal(t, 1, stats(t, v).Logins)

		balancer.Forget(true)
		require.Zero(t, s.Turbod("reload", "--all").Exit)
		s.WaitFor("the logout", func() bool { return stats(t, v).Open == 0 })
	})
}

func TestEachTaskReachesItsOwnVCenter(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := patient(t)
		servers := []*backend.VCenter{backend.Must(t, backend.StartVCenter), backend.Must(t, backend.StartVCenter)}
		users := []string{"alice", "bob"}
		succeed(t, s, at(t, env, servers[0], "warm-up"))
		each := stats(t, servers[0]).Requests

		const rounds = 3
		for range rounds {
			var running []*harness.Process
			for _, v := range servers {
				for _, user := range users {
					running = append(running, s.StartCall(at(t, env, v, user)))
				}
			}
			for _, call := range running {
				out := call.Wait()
				require.Zero(t, out.Exit, out.String())
			}
		}
		for _, v := range servers {
			for _, user := range users {
				assert.Equal(t, rounds*each, stats(t, v).RequestsByUser[user])
			}
		}

		// The same letters, split differently between user and password, are another identity.
		v := servers[0]
		succeed(t, s, at(t, env, v, "alice"))
		shifted := at(t, env, v, "alice"+v.Password[:1])
		shifted.Args["vcenter_password"] = v.Password[1:]
		assert.Contains(t, s.Call(shifted).JSON(t)["msg"], "Authentication failure")
		// Nor does a session that checks no certificate serve a task that does.
		checking := at(t, env, v, "alice")
		checking.Args["vcenter_validate_certs"] = true
		assert.Contains(t, s.Call(checking).JSON(t)["msg"], "CERTIFICATE_VERIFY_FAILED")
	})
}

func TestRestartedOrStoppedVCenter(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v, s := backend.Must(t, backend.StartVCenter), patient(t)
		call := at(t, env, v, "alice")
		first := s.Call(call)
		require.Zero(t, first.Exit, first.String())
		require.NoError(t, v.Restart())
		assert.Empty(t, harness.DiffCalls(first, s.Call(call)))

		v.Stop()
		warm := s.Call(call)
		// The old release, run stock, would start the old server, which often fails on a busy machine.
		call.Stock, call.Environ = env.Core >= 19, []string{"TURBO_MODE=fork"}
		cold := s.Call(call)
		assert.Equal(t, 1, warm.Exit)
		assert.Equal(t, cold.JSON(t)["msg"], warm.JSON(t)["msg"])
	})
}

func assertASlowLogoutIsCutShort(t *testing.T, s *harness.Sandbox, v *backend.VCenter) {
	require.NoError(t, v.DelayLogouts(time.Hour))
	began := time.Now()
	require.Zero(t, s.Turbod("stop", "--all").Exit)
	s.WaitGone()
	assert.Less(t, time.Since(began), 9*time.Second, "the daemon waited for the logout to time out")
}

func TestRetiringWorkersLogOutWithinABound(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		v, s := backend.Must(t, backend.StartVCenter), patient(t)
		require.NoError(t, v.LimitSessions(1))
		call := at(t, env, v, "alice")
		call.Environ = []string{"TURBO_SESSION_MAX_AGE=0.001"}
		for n := 1; n <= 3; n++ {
			succeed(t, s, call)
			s.WaitFor("the logout", func() bool { return stats(t, v).Logouts == n })
		}
		assert.Zero(t, stats(t, v).Refused)

		call.Environ = nil
		succeed(t, s, call)
		assertASlowLogoutIsCutShort(t, s, v)
	})
}

func TestUnknownReleaseOfACollectionRunsForked(t *testing.T) {
	t.Parallel()
	s := patient(t)
	call := harness.Call{Payload: harness.Env(t, "old").Payload(t, harness.Module{
		Name:  "vmware.vmware_rest.probe",
		Utils: map[string]string{"vmware_rest.py": "calls = []"},
		Source: `
from ansible.module_utils.basic import AnsibleModule
from ..module_utils.vmware_rest import calls
calls.append(1)
AnsibleModule({}).exit_json(calls=len(calls))`,
	})}
	for range 2 {
		assert.EqualValues(t, 1, succeed(t, s, call)["calls"])
	}
}
