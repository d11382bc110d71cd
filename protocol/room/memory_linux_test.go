package room

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheScarcestMemoryCounts(t *testing.T) {
	const meminfo = "MemTotal:  8388608 kB\nMemFree: 1024 kB\nMemAvailable:   4194304 kB\nCommitLimit: 2097152 kB\nCommitted_AS: 1048576 kB\n"
	for name, c := range map[string]struct {
		files         map[string]string
		of            string
		free, reserve int64 // MiB
	}{
		"no cgroup": {nil, "the machine", 4096, 1024},
		"no limit": {map[string]string{
			"proc/self/cgroup": "4:memory:/a\n0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n",
			"sys/fs/cgroup/memory/a/memory.limit_in_bytes": "9223372036854771712\n",
		}, "the machine", 4096, 1024},
		"strict overcommit": {map[string]string{"proc/sys/vm/overcommit_memory": "2\n"}, "the machine", 1024, 512},
		"version 1": {map[string]string{
			"proc/self/cgroup": "5:cpu:/b\n4:memory:/a\n", "sys/fs/cgroup/memory/a/memory.limit_in_bytes": "536870912\n",
			"sys/fs/cgroup/memory/a/memory.usage_in_bytes": "419430400\n",
			"sys/fs/cgroup/memory/a/memory.stat":           "active_file 1\ntotal_inactive_file 104857600\ntotal_active_file 10485760\n",
		}, "the cgroup", 222, 192},
		"version 2, with the limit on a group above": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "2147483648\n",
			"sys/fs/cgroup/a/memory.current": "1073741824\n",
			"sys/fs/cgroup/a/memory.stat":    "file 999999999\ninactive_file 10485760\nactive_file 20971520\nslab_reclaimable 1048576\n",
		}, "the cgroup", 1055, 512},
		"version 2, throttled below its limit": {map[string]string{
			"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "2147483648\n", "sys/fs/cgroup/a/memory.high": "268435456\n",
			"sys/fs/cgroup/a/memory.current": "58720256\n",
		}, "the cgroup", 200, 192},
		"a container that sees its own group at the top": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/abc\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "134217728\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "8388608\n",
		}, "the cgroup", 120, 192},
	} {
		root := t.TempDir()
		write := func(name, text string) {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		}
		write("proc/meminfo", meminfo)
		for name, text := range c.files {
			write(name, text)
		}
		assert.Equal(t, Room{c.of, c.free << 20, c.reserve << 20}, memoryBelow(root), name)
	}
}
