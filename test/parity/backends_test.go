//go:build backends

package parity

import (
	"os"
	"os/user"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

func TestBackendsKubernetes(t *testing.T) {
	t.Parallel()
	kube := backend.Must(t, backend.StartKube)
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kubernetesSuite(kube, harness.Env(t, name), "parity-"+name).compare(t)
		})
	}
}

// The second user has a daemon of its own, in a runtime directory of its own.
func TestBackendsBecome(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			becomeSuite(t, harness.Env(t, name)).compare(t)
		})
	}
}

func kubernetesSuite(kube *backend.Kube, env harness.Environment, object string) suite {
	return suite{
		groups: "kubernetes",
		env:    env,
		vars:   map[string]any{"object": object},
		prepare: func(t *testing.T, s *harness.Sandbox) {
			require.NoError(t, kube.WriteKubeconfig(s.Path("admin"), backend.Kubeconfig{Inline: true}))
			require.NoError(t, kube.WriteKubeconfig(s.Path("guest"), backend.Kubeconfig{User: "guest"}))
		},
	}
}

func becomeSuite(t *testing.T, env harness.Environment) suite {
	require.Zero(t, os.Getuid(), "this test must run as root")
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	require.NoError(t, err)
	return suite{
		groups: "become",
		env:    env,
		python: harness.SystemPython,
		prepare: func(t *testing.T, s *harness.Sandbox) {
			require.NoError(t, os.Mkdir(s.Dir+"/nobody", 0o700))
			require.NoError(t, os.Chown(s.Dir+"/nobody", uid, -1))
		},
		secondUser: "nobody",
	}
}
