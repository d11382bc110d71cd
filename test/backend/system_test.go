//go:build backends

package backend_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

func TestKubeKnowsEachIdentity(t *testing.T) {
	t.Parallel()
	kube := backend.Must(t, backend.StartKube)
	s := harness.NewSandbox(t)
	configs := []backend.Kubeconfig{{User: "alice"}, {User: "carol", Inline: true}, {User: "guest", Insecure: true}}
	for _, config := range configs {
		require.NoError(t, kube.WriteKubeconfig(s.Path(config.User), config))
	}
	require.NoError(t, kube.Restart())
	report := s.Play(harness.Playbook{Env: harness.Env(t, "new"), Tasks: `
- kubernetes.core.k8s:
    kubeconfig: "{{ playbook_dir }}/{{ item }}"
    definition: {apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview}
  loop: [alice, carol, guest]
  register: reviews
- name: users
  debug: {msg: "{{ reviews.results | map(attribute='result.status.userInfo.username') | join(' ') }}"}
`})
	assert.Equal(t, "alice carol guest", report.Task("users").Result["msg"])
}

func TestSSHD(t *testing.T) {
	t.Parallel()
	sshd := backend.Must(t, backend.StartSSHD)
	report := harness.NewSandbox(t).Play(harness.Playbook{Env: harness.Env(t, "new"), Inventory: sshd.Inventory("remote"), Tasks: `
- name: connection
  shell: echo $SSH_CONNECTION $HOME
`})
	assert.Regexp(t, `^127\.0\.0\.1 .* `+sshd.Dir+"/home$", report.Task("connection").Result["stdout"])
}
