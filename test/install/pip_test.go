//go:build packages

package install

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func (r release) wheel(t *testing.T, arch string) string {
	return r.file(t, "turbod-VERSION-py3-none-manylinux*_"+machines[arch].name+".whl")
}

func (r release) testWheel(t *testing.T) { r.testPip(t, r.wheel(t, runtime.GOARCH)) }

func (r release) testGitURL(t *testing.T) { r.testPip(t, "git+file://"+r.source) }

// testPip installs turbod and Ansible in a fresh virtualenv, which is never activated.
func (r release) testPip(t *testing.T, requirement string) {
	s, old := harness.NewSandbox(t), harness.Env(t, "old")
	venv := harness.Environment{Dir: s.Dir + "/venv", Python: s.Dir + "/venv/bin/python", Core: old.Core}
	succeed(t, s, old.Python, "-m", "venv", "--without-pip", venv.Dir)
	pip := func(args ...string) {
		tool(t, s.Work, append([]string{old.Program("pip"), "--python", venv.Python}, args...)...)
	}
	theirs := s.Write(venv.SitePackages()+"/ansible_collections/cloud/common/plugins/module_utils/turbo/module.py", "theirs")
	pip("install", "--no-compile", "ansible-core==2.14.18", requirement)

	assert.Equal(t, "theirs", s.Read(theirs))
	assert.Contains(t, succeed(t, s, venv.Program("turbod"), "version"), r.version)
	assert.Regexp(t, `turbod\.core +\Q`+r.version, succeed(t, s, venv.Program("ansible-galaxy"), "collection", "list"))
	assert.Equal(t, venv.Dir, succeed(t, s, venv.Program("turbo-client"), "-c", "import sys; print(sys.prefix)"))
	assert.Equal(t, venv.Dir, playWarm(t, s, venv.Program("turbod"), venv.Program("ansible-playbook")))

	pip("uninstall", "--yes", "turbod")
	assert.NoFileExists(t, venv.Program("turbod"))
	assert.Equal(t, "theirs", s.Read(theirs))
}

// playWarm runs a playbook under an installed turbod, and returns the sys.prefix that its module saw.
func playWarm(t *testing.T, s *harness.Sandbox, turbod, ansiblePlaybook string) string {
	t.Helper()
	s.Install(whichPython)
	s.Setenv("TURBO_STRICT", "1")
	s.Setenv("TURBO_TTL", "1h")
	succeed(t, s, turbod, "run", ansiblePlaybook, s.Write("site.yml", `
- hosts: localhost
  gather_facts: false
  tasks:
    - {which_python: , register: which}
    - copy: {content: "{{ which.prefix }}", dest: prefix}
`))
	daemons := s.Daemons()
	require.Len(t, daemons, 1)
	assert.Equal(t, turbod, daemons[0].Args[0])
	assert.GreaterOrEqual(t, s.List()[0].Calls, 2)
	return s.Read("prefix")
}
