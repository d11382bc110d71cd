//go:build backends

package ops

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// TestRootAndARealUserManager needs root, and the right to make namespaces and a cgroup.
func TestRootAndARealUserManager(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/root", bootMachine)
}

func TestTwoHundredActivations(t *testing.T) {
	t.Parallel()
	raceActivations(t, 10, 20)
}

// bootMachine starts testdata/machine.sh, and gives scenarios the commands
// as-root and as-nobody, which run a program in it.
func bootMachine(t *testing.T, s *harness.Sandbox) {
	root := harness.Root(t)
	machine := s.Start(s.Command("sh", "-c", `echo $$ >"$0/cgroup.procs" && exec unshare --mount --pid --cgroup --fork --kill-child --mount-proc sh "$@"`,
		newCgroup(t, s), root+"/test/ops/testdata/machine.sh", s.Dir, harness.Bin(t), root+"/packaging/systemd"))
	t.Cleanup(func() {
		machine.Signal(syscall.SIGKILL)
		t.Log(machine.Wait().Stderr)
	})
	s.WaitFor("the machine", func() bool { return machine.Stdout() != "" || !harness.Alive(machine.PID) })
	require.Equal(t, "ready\n", machine.Stdout(), machine.Stderr())

	enter := fmt.Sprintf("#!/bin/sh\nexec nsenter --mount=%[1]s/mnt --pid=%[1]s/pid_for_children --cgroup=%[1]s/cgroup ", fmt.Sprintf("/proc/%d/ns", machine.PID))
	env := `env -C "$PWD" -u TURBO_RUNTIME_DIR PATH=/run/bin:/usr/bin:/bin `
	s.Write("bin/as-root", enter+env+`"$@"`)
	s.Write("bin/as-nobody", enter+"setpriv --reuid 65534 --regid 65534 --clear-groups "+env+`HOME=/run/home XDG_RUNTIME_DIR=/run/user/65534 "$@"`)
	s.Setenv("PATH", s.Path("bin")+":/usr/bin:/bin")
}

// newCgroup makes a cgroup below ours, and removes it after the test.
func newCgroup(t *testing.T, s *harness.Sandbox) string {
	mount, _, _ := strings.Cut(s.Run(s.Command("findmnt", "-nt", "cgroup2", "-o", "TARGET")).Stdout, "\n")
	require.NotEmpty(t, mount, "no cgroup2 file system is mounted")
	_, ours, _ := strings.Cut("\n"+s.Read("/proc/self/cgroup"), "\n0::")
	dir := filepath.Join(mount, strings.TrimSpace(ours), filepath.Base(s.Dir))
	require.NoError(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() {
		s.WaitFor("an empty cgroup", func() bool { return strings.Contains(s.Read(dir+"/cgroup.events"), "populated 0") })
		var groups []string
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			assert.NoError(t, os.Remove(group))
		}
	})
	return dir
}
