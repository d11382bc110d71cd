//go:build sweep

package sweep

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/test/harness"
)

// insideVariable holds the environment to use, since nothing can be built inside.
const insideVariable = "SWEEP_INSIDE"

// confine runs the calling test again inside the namespaces. It reports true there, and false
// outside, once that run has passed.
func confine(t *testing.T) (env harness.Environment, inside bool) {
	if text := os.Getenv(insideVariable); text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &env))
		requireConfined(t, env)
		return env, true
	}
	require.Zero(t, os.Geteuid(), "only root can make the namespaces")
	env = harness.Env(t, "sdks")
	described, err := json.Marshal(env)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command("unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc",
		"/bin/sh", "testdata/confine.sh", filepath.Dir(self), filepath.Dir(filepath.Dir(env.Dir)), harness.Bin(t), "--",
		self, "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "TURBOD_BIN=" + harness.Bin(t), insideVariable + "=" + string(described)}
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "SWEEP_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Run())
	return env, false
}

func requireConfined(t *testing.T, env harness.Environment) {
	for _, path := range []string{"/", "/etc", "/var", "/usr", "/root", "/home", "/sys", "/proc/sys", env.Dir} {
		var mount unix.Statfs_t
		require.NoError(t, unix.Statfs(path, &mount))
		require.NotZero(t, mount.Flags&unix.ST_RDONLY, "%s is writable", path)
	}
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, found := range interfaces {
		require.Equal(t, found.Flags&net.FlagLoopback != 0, found.Flags&net.FlagUp != 0, "%+v", found)
	}
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	require.Contains(t, string(status), "CapBnd:\t0000000000000002\n")
}
