//go:build backends

package remote

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestAfterTheRoleLocalTasksKeepTheirInterpreter(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, false)
		book := harness.Playbook{
			Env: env, Pipelining: true,
			// The variable ansible_connection would beat the keyword.
			Inventory: strings.Replace(s.line("web", "deploy"), "ansible_connection=ssh", "", 1),
			Environ: []string{
				"ANSIBLE_COLLECTIONS_PATH=" + harness.Root(t) + "/collection", "PYTHONDONTWRITEBYTECODE=1", "PATH=" + harness.Bin(t) + ":/usr/bin:/bin",
			},
			Tasks: `
- {include_role: {name: turbod.core.install}, vars: {turbod_prefix: ~/.local}}
- {name: remote, shell: "hostname; echo {{ ansible_python_interpreter }}", environment: {TURBO_STRICT: 1}}
- {name: local, shell: "test -d {{ data }} && echo {{ ansible_python_interpreter }}", connection: local}
`}
		played := s.succeed(book)
		assert.Equal(t, "testhost\n/home/deploy/.local/lib/turbod/usr/bin/python3/turbo-client", played.Task("remote").Result["stdout"])
		assert.Equal(t, harness.SystemPython, played.Task("local").Result["stdout"])
		assert.NotEmpty(t, s.onHost("/home/deploy/.local/bin/turbod serve"))
	})
}

func TestTheLinkServesAHostThatHasTheRolesClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell("mkdir /etc/role")
	assert.Zero(t, s.Run(s.Command("cp", harness.Turbod(t), harness.Client(t), s.host.Path("/etc/role"))).Exit)
	s.succeed(harness.Playbook{Inventory: s.line("web", "deploy", "ansible_python_interpreter=/etc/role/turbo-client"), Tasks: "- ping:"})
	s.assertWarm(1)
}
