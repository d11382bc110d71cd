package backend_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

func TestMoto(t *testing.T) {
	t.Parallel()
	moto := backend.Must(t, backend.StartMoto)
	report := harness.NewSandbox(t).Play(harness.Playbook{Env: harness.Env(t, "new"), Environ: moto.Environ(), Tasks: `
- name: caller
  amazon.aws.aws_caller_info:
`})
	assert.Equal(t, "123456789012", report.Task("caller").Result["account"])
}

func TestVCenterServesOldModulesAndLookups(t *testing.T) {
	t.Parallel()
	vcenter := backend.Must(t, backend.StartVCenter)
	s := harness.NewSandbox(t)
	defer s.KillOldTurboServers()
	report := s.Play(harness.Playbook{Env: harness.Env(t, "old"), Environ: vcenter.Environ(), Tasks: `
- name: list
  vmware.vmware_rest.vcenter_vm_info:
- name: one
  vmware.vmware_rest.vcenter_vm_info:
    vm: "{{ lookup('vmware.vmware_rest.vm_moid', '/DC0/vm/DC0_H0_VM1') }}"
- vmware.vmware_rest.appliance_access_ssh_info:
`})
	assert.Len(t, report.Task("list").Result["value"], 4)
	assert.Subset(t, report.Task("one").Result["value"], map[string]any{"name": "DC0_H0_VM1", "power_state": "POWERED_ON"})
	assert.NotEmpty(t, s.OldTurboServers())
}

func TestVCenterCountsLimitsAndRevokesSessions(t *testing.T) {
	t.Parallel()
	vcenter := backend.Must(t, backend.StartVCenter)
	s := harness.NewSandbox(t)
	payload := harness.Env(t, "new").Payload(t, harness.Module{Name: "vmware.vmware_rest.vcenter_vm_info"})
	call := harness.Call{Payload: payload, Stock: true, Environ: vcenter.Environ()}
	require.NoError(t, vcenter.LimitSessions(1))

	assert.Contains(t, s.Call(call).Stdout, "DC0_H0_VM1")
	assert.Contains(t, s.Call(call).JSON(t)["msg"], "503")
	require.NoError(t, vcenter.RevokeSessions())
	assert.Contains(t, s.Call(call).Stdout, "DC0_H0_VM1")

	stats, err := vcenter.Stats()
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 1}, []int{stats.Logins, stats.Refused, stats.Open})

	vcenter.Stop()
	assert.Equal(t, 1, s.Call(call).Exit)
	require.NoError(t, vcenter.Restart())
	assert.Equal(t, 0, s.Call(call).Exit)
}
