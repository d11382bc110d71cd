//go:build backends

package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestBackendsProgramsThatStartAnsibleKeepTheProjectsConfiguration(t *testing.T) {
	t.Parallel()
	// ansible-runner sets both callback settings itself, and adds what these variables name.
	const callback = `export ANSIBLE_STDOUT_CALLBACK=terse ANSIBLE_CALLBACK_PLUGINS=$PWD/project/printers; `
	for name, script := range map[string]string{
		"ansible-runner":    callback + `ansible-runner run . -p local.yml`,
		"ansible-navigator": callback + `cd project; ansible-navigator run local.yml --execution-environment false --mode stdout --playbook-artifact-enable false`,
		// molecule writes its own ansible.cfg, unless it is told to use the project's.
		"molecule": `cd project; molecule converge`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newProject(t, "project/")
			s.Setenv("PATH", harness.Env(t, "launchers").Dir+"/bin:/usr/bin:/bin")
			s.Write("project/molecule/default/molecule.yml", `
prerun: false
scenario: {converge_sequence: [converge]}
ansible:
  env: {ANSIBLE_CONFIG: "${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg"}
  playbooks: {converge: ../../local.yml}
`)
			playProject(t, s, script)
		})
	}
}

func TestBackendsTheTemporaryDirectoryMayBeFullOrForbidPrograms(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := newProject(t, "")
		// Nor is there a cache, which is where the plugins would go.
		s.Setenv("TURBO_CACHE_DIR", s.Tmp+"/cache")
		out := s.Run(s.Command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o noexec,size=4k tmpfs "$TMPDIR"; cat /dev/zero > "$TMPDIR/all" || :
			"$0" run --summary sh -c '"$0" local.yml' "$1"`, harness.Turbod(t), env.Program("ansible-playbook")))
		assert.Zero(t, out.Exit, out)
		assert.Contains(t, out.Stdout, "terse copy=project")
		assert.Contains(t, out.Stderr, "turbod: 2 calls warm, 0 cold")
	})
}
