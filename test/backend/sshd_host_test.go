//go:build backends

package backend_test

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
)

func TestHostHasItsOwnFilesBehindADelay(t *testing.T) {
	const roundTrip = 30 * time.Millisecond
	host := backend.Must(t, backend.StartHost)
	proxy := backend.Must(t, func() (*backend.DelayProxy, error) { return backend.StartDelayProxy(host.Addr(), roundTrip) })
	ours := t.TempDir()

	began := time.Now()
	out, err := exec.Command("ssh", "-F", host.ClientConfig, "-p", strconv.Itoa(proxy.Port), "deploy@host",
		"test ! -e "+ours+" && sudo touch /etc/only-there && hostname").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "testhost\n", string(out))
	assert.GreaterOrEqual(t, time.Since(began), 4*roundTrip)
	assert.GreaterOrEqual(t, proxy.Traffic().Turns, int64(4))

	require.NoError(t, host.Restart())
	assert.FileExists(t, host.Path("/etc/only-there"))
	_, err = os.Stat("/etc/only-there")
	assert.ErrorIs(t, err, os.ErrNotExist)
}
