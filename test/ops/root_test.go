//go:build backends

package ops

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// TestRootAndARealUserManager needs root, and the right to make namespaces and a cgroup.
func TestRootAndARealUserManager(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/root", bootMachine)
}

// bootMachine starts testdata/machine.sh, and gives scenarios the commands
// as-root and as-nobody, which run a program in it.
func bootMachine(t *testing.T, s *harness.Sandbox) {
	root := harness.Root(t)
	s.Setenv("PATH", s.Path("bin")+":/usr/sbin:/usr/bin:/bin") // the machine has a /tmp of its own
	machine := s.Start(s.Command("sh", "-c", `echo $$ >"$0/cgroup.procs" && exec unshare --mount --pid --cgroup --fork --kill-child --mount-proc sh "$@"`,
		s.NewCgroup(), root+"/test/ops/testdata/machine.sh", s.Dir, harness.Bin(t), root+"/packaging/systemd"))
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
	s.Start(s.Command("sh", s.Path("bin/as-root"), "sleep", "3600")) // stands for the login shell, without which daemons leave
}
