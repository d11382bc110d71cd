//go:build packages

package install

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A release is a copy of the source in which "make dist" has run.
type release struct {
	source, version string
}

func newRelease(t *testing.T, target string) release {
	r := release{source: repository(t, ".gitignore", "Makefile", "go.mod", "go.sum", "pyproject.toml",
		"cmd", "collection", "controller", "daemon", "link", "packaging", "ops", "protocol", "reaper")}
	r.version = "0.0.0+20260131120000.g" + tool(t, r.source, "git", "rev-parse", "HEAD")[:12]
	tool(t, r.source, "make", target, "TOOLS="+harness.Root(t)+"/.cache/tools")
	assert.Empty(t, tool(t, r.source, "git", "status", "--porcelain"))
	return r
}

func TestPackages(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "dist")
	r.file(t, "turbod-VERSION-*macosx*arm64.whl") // TestPackagesForMacOS looks inside

	for name, test := range map[string]func(*testing.T){
		"contents":     r.testContents,
		"collections":  r.testCollections,
		"wheel":        r.testWheel,
		"git URL":      r.testGitURL,
		"deb":          r.testDeb,
		"make install": r.testMakeInstall,
		"go install":   r.testGoInstall,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// file returns the one file in dist that matches a pattern in which VERSION stands for the version.
func (r release) file(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(r.source + "/dist/" + strings.ReplaceAll(pattern, "VERSION", r.version))
	require.Len(t, found, 1, pattern)
	return found[0]
}

var machines = map[string]struct {
	name string
	elf  elf.Machine
}{"amd64": {"x86_64", elf.EM_X86_64}, "arm64": {"aarch64", elf.EM_AARCH64}}

// assertBinaries checks that dir has both programs, static and built for arch.
func (r release) assertBinaries(t *testing.T, dir, arch string) {
	t.Helper()
	for _, name := range []string{"turbod", "turbo-client"} {
		path := filepath.Join(dir, name)
		program, err := elf.Open(path)
		require.NoError(t, err)
		assert.Equal(t, machines[arch].elf, program.Machine, path)
		assert.Nil(t, program.Section(".interp"), "%s is not static", path)
		require.NoError(t, program.Close())
		tool(t, "/", "grep", "--quiet", "--fixed-strings", r.version, path)
	}
}

// assertAgents checks that an install for arch has the programs for hosts of the other architecture.
func (r release) assertAgents(t *testing.T, prefix, arch string) {
	t.Helper()
	other, unpacked := map[string]string{"amd64": "arm64", "arm64": "amd64"}[arch], t.TempDir()
	tool(t, unpacked, "sh", "-ec", `cp "$0"/* .; gunzip *.gz`, prefix+"/share/turbod/agents/linux-"+other)
	r.assertBinaries(t, unpacked, other)
}

// assertTree checks what was installed under dir, to be used under prefix.
func (r release) assertTree(t *testing.T, dir, prefix, units, arch string) {
	t.Helper()
	r.assertBinaries(t, dir+"/bin", arch)
	r.assertAgents(t, dir, arch)
	for _, name := range []string{
		units + "/turbod@.socket", "share/man/man1/turbod.1.gz", "share/man/man1/turbod-run.1.gz",
		"share/bash-completion/completions/turbod", "share/fish/vendor_completions.d/turbod.fish", "share/zsh/*/_turbod",
	} {
		found, _ := filepath.Glob(filepath.Join(dir, name))
		assert.Len(t, found, 1, name)
	}
	service, err := os.ReadFile(filepath.Join(dir, units, "turbod@.service"))
	require.NoError(t, err)
	assert.Contains(t, string(service), "\nExecStart="+prefix+"/bin/turbod ")
}

func (r release) testContents(t *testing.T) {
	files, _ := os.ReadDir(r.source + "/dist")
	assert.Len(t, strings.Split(tool(t, r.source+"/dist", "sha256sum", "--check", "SHA256SUMS"), "\n"), len(files)-1)

	for arch, machine := range machines {
		dir := t.TempDir()
		tool(t, dir, "tar", "-xzf", r.file(t, "turbod-VERSION-linux-"+arch+".tar.gz"))
		r.assertTree(t, dir+"/turbod-"+r.version+"-linux-"+arch, "/usr/local", "lib/systemd/user", arch)

		deb := r.file(t, "turbod_VERSION_"+arch+".deb")
		assert.Equal(t, r.version, tool(t, dir, "dpkg-deb", "--field", deb, "Version"))
		tool(t, dir, "dpkg-deb", "--extract", deb, "deb")
		r.assertTree(t, dir+"/deb/usr", "/usr", "lib/systemd/user", arch)

		rpm := r.file(t, "turbod-VERSION-1."+machine.name+".rpm")
		assert.Equal(t, r.version+" "+machine.name,
			tool(t, dir, "rpm", "--dbpath", dir+"/db", "--query", "--queryformat", "%{version} %{arch}", "--package", rpm))
		tool(t, dir, "sh", "-ec", `mkdir rpm; rpm2archive - <"$0" | tar -xzC rpm`, rpm)
		r.assertTree(t, dir+"/rpm/usr", "/usr", "lib/systemd/user", arch)

		tool(t, dir, harness.SystemPython, "-m", "zipfile", "--extract", r.wheel(t, arch), "wheel")
		r.assertBinaries(t, dir+"/wheel/turbod-"+r.version+".data/scripts", arch)
		r.assertAgents(t, dir+"/wheel/turbod-"+r.version+".data/data", arch)
	}
}

// The tarball is all that a controller needs to put turbod on its hosts.
func (r release) testCollections(t *testing.T) {
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	s.Setenv("ANSIBLE_COLLECTIONS_PATH", s.Path("collections"))
	s.Setenv("ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "false")
	succeed(t, s, env.Program("ansible-galaxy"), "collection", "install", "--offline", "--force",
		r.file(t, "turbod-core-VERSION.tar.gz"), r.file(t, "cloud-common-*.tar.gz"))
	assert.Contains(t, s.Read("collections/ansible_collections/turbod/core/MANIFEST.json"), r.version)
	assert.Contains(t, s.Read("collections/ansible_collections/cloud/common/MANIFEST.json"), strings.TrimPrefix(r.version, "0.0.0+"))

	// One host poses as another kind of machine. It gets those binaries, which cannot run here.
	foreign := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	report := s.Play(harness.Playbook{
		Env: env, Pipelining: true, MayFail: true,
		Inventory: "bundled\nfrom_dist turbod_source=" + r.source + "/dist\n" +
			"foreign ansible_python_interpreter=" + posingPython(t, s, machines[foreign].name) + "\n" +
			"[all:vars]\nansible_connection=local\nturbod_prefix=" + s.Data + "/{{inventory_hostname}}\n",
		Plays: "- {hosts: all, gather_facts: false, roles: [turbod.core.install]}",
	})
	for _, task := range report.Failed() {
		assert.Equal(t, "foreign: Check that the client runs", task.Host+": "+task.Name, "%v", task.Result)
	}
	r.assertBinaries(t, s.Data+"/bundled/bin", runtime.GOARCH)
	r.assertBinaries(t, s.Data+"/from_dist/bin", runtime.GOARCH)
	r.assertBinaries(t, s.Data+"/foreign/bin", foreign)
}

// posingPython returns a Python that reports another kind of machine.
func posingPython(t *testing.T, s *harness.Sandbox, machine string) string {
	succeed(t, s, harness.SystemPython, "-m", "venv", "--without-pip", "posing")
	site := harness.Environment{Dir: s.Path("posing")}.SitePackages()
	s.Write(site+"/pose.pth", "import platform; platform.machine = lambda: '"+machine+"'\n")
	return s.Path("posing/bin/python")
}

func (r release) testDeb(t *testing.T) {
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	require.NoFileExists(t, "/usr/bin/turbod", "this test would remove the turbod that is installed")
	t.Cleanup(func() { tool(t, "/", "dpkg", "--purge", "turbod") })
	succeed(t, s, "dpkg", "--install", r.file(t, "turbod_VERSION_"+runtime.GOARCH+".deb"))
	assert.Contains(t, succeed(t, s, "turbod", "version"), r.version)
	playWarm(t, s, "/usr/bin/turbod", env.Program("ansible-playbook"))

	var files []string
	for path := range strings.Lines(succeed(t, s, "dpkg", "--listfiles", "turbod")) {
		if strings.Contains(path, "turbo") {
			files = append(files, strings.TrimSpace(path))
		}
	}
	assert.Contains(t, files, "/usr/bin/turbo-client")
	succeed(t, s, "dpkg", "--remove", "turbod")
	for _, path := range files {
		assert.NoFileExists(t, path)
	}
	assert.NotZero(t, s.Run(s.Command("dpkg", "--status", "turbod")).Exit, "dpkg still knows the package")
}

func (r release) testMakeInstall(t *testing.T) {
	stage := t.TempDir() + "/with space"
	tool(t, r.source, "make", "install", "DESTDIR="+stage, "PREFIX=/opt/turbod")
	r.assertTree(t, stage+"/opt/turbod", "/opt/turbod", "share/systemd/user", runtime.GOARCH)
}

func (r release) testGoInstall(t *testing.T) {
	s := harness.NewSandbox(t)
	tool(t, r.source, "env", "GOBIN="+s.Dir+"/bin", "go", "install", "-buildvcs=true", "./cmd/...")
	assert.Contains(t, succeed(t, s, s.Dir+"/bin/turbod", "version"), r.version)
	playWarm(t, s, s.Dir+"/bin/turbod", harness.Env(t, "old").Program("ansible-playbook"))
}
