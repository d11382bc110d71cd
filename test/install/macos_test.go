//go:build packages

package install

import (
	"debug/macho"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const (
	loadSignature    = 0x1d // LC_CODE_SIGNATURE
	loadBuildVersion = 0x32 // LC_BUILD_VERSION
)

// No Mac runs these programs, so this reads them. "make test-macos" runs it alone.
func TestPackagesForMacOS(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "dist-macos")
	for arch, mac := range map[string]struct {
		name string
		cpu  macho.Cpu
	}{"amd64": {"x86_64", macho.CpuAmd64}, "arm64": {"arm64", macho.CpuArm64}} {
		dir := t.TempDir()
		tool(t, dir, harness.SystemPython, "-m", "zipfile", "--extract", r.file(t, "turbod-VERSION-py3-none-macosx_12_0_"+mac.name+".whl"), "wheel")
		tool(t, dir, "tar", "-xzf", r.file(t, "turbod-VERSION-darwin-"+arch+".tar.gz"))
		wheel, tree := dir+"/wheel/turbod-"+r.version+".data", dir+"/turbod-"+r.version+"-darwin-"+arch
		assert.FileExists(t, dir+"/wheel/ansible_collections/turbod/core/plugins/vars/hook.py")
		assert.FileExists(t, tree+"/share/man/man1/turbod-run.1.gz")
		assert.NoDirExists(t, tree+"/lib/systemd")

		for programs, prefix := range map[string]string{wheel + "/scripts": wheel + "/data", tree + "/bin": tree} {
			assertForMacOS(t, programs+"/turbod", mac.cpu)
			assertForMacOS(t, programs+"/turbo-client", mac.cpu)
			tool(t, programs, "grep", "--quiet", "--fixed-strings", r.version, "turbod")
			r.assertAgents(t, prefix, "amd64")
			r.assertAgents(t, prefix, "arm64")
			// A host takes its own install for this build only if it has the very same programs.
			for _, name := range []string{"turbod", "turbo-client"} {
				tool(t, prefix+"/share/turbod/agents/linux-"+runtime.GOARCH, "zcmp", name+".gz", r.source+"/bin/"+name)
			}
		}
	}
}

func assertForMacOS(t *testing.T, path string, cpu macho.Cpu) {
	t.Helper()
	program, err := macho.Open(path)
	require.NoError(t, err)
	defer program.Close()
	assert.Equal(t, cpu, program.Cpu, path)
	loads := map[uint32][]byte{}
	for _, load := range program.Loads {
		loads[program.ByteOrder.Uint32(load.Raw())] = load.Raw()
	}
	require.Contains(t, loads, uint32(loadBuildVersion))
	assert.EqualValues(t, 12<<16, program.ByteOrder.Uint32(loads[loadBuildVersion][12:]), "the wheel's tag must name the oldest macOS")
	if cpu == macho.CpuArm64 {
		assert.Contains(t, loads, uint32(loadSignature), "macOS kills an arm64 program that has none")
	}
}
