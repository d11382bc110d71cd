package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestOldBuildsArePrunedUnlessInUse(t *testing.T) {
	const ours = "0123456789abcdef0123456789abcdef"
	base, now := filepath.Join(t.TempDir(), "turbod-agent-1000"), time.Now()
	for name, age := range map[string]time.Duration{
		ours: 2 * keptAge, "recent": time.Hour, "second": 2 * time.Hour, "third": 3 * time.Hour,
		"old": 2 * keptAge, "running": 2 * keptAge, "upload.1": time.Second, "upload.2": time.Hour,
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(base, name, "file"), 0o755))
		require.NoError(t, os.Chtimes(filepath.Join(base, name), now, now.Add(-age)))
	}
	running, err := os.Open(filepath.Join(base, "running"))
	require.NoError(t, err)
	defer running.Close()
	require.NoError(t, unix.Flock(int(running.Fd()), unix.LOCK_SH))

	(&build{dir: filepath.Join(base, ours)}).pruneOthers(now, keptBuilds)

	var left []string
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	assert.Equal(t, []string{ours, "recent", "running", "second", "upload.1"}, left)
}

func TestAnInstallIsNoUpload(t *testing.T) {
	for _, dir := range []string{"/usr/bin", "/opt/turbod-agent/bin", "/opt/turbod-agent-1/bin", "/home/ada/.turbod-agent/bin"} {
		assert.False(t, isUploaded(dir), dir)
	}
}
