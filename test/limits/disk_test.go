//go:build backends

package limits

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/test/harness"
)

// The main thread stands for the whole process in /proc, so no test may move it to a namespace.
func init() { runtime.LockOSThread() }

// onOwnDisk returns a box whose runtime directory is a tmpfs. Only the calling goroutine, and what
// it starts, sees that: its thread moves to a new mount namespace, and ends with it.
func onOwnDisk(t *testing.T) *box {
	harness.Bin(t)
	b := newBox(t)
	b.Setenv("TURBO_TTL", "1ms")
	runtime.LockOSThread()
	require.NoError(t, unix.Unshare(unix.CLONE_NEWNS))
	require.NoError(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	require.NoError(t, unix.Mount("tmpfs", b.RuntimeDir, "tmpfs", 0, "mode=700,size=32m,nr_inodes=1000"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(b.RuntimeDir, unix.MNT_DETACH)) })
	return b
}

// fill leaves the disk with so many free KiB.
func (b *box) fill(free int) {
	filler := b.RuntimeDir + "/filler"
	require.ErrorIs(b.t, os.WriteFile(filler, make([]byte, 33<<20), 0o600), unix.ENOSPC)
	info, err := os.Stat(filler)
	require.NoError(b.t, err)
	require.NoError(b.t, os.Truncate(filler, info.Size()-int64(free<<10)))
}

func (b *box) makeReadOnly() {
	require.NoError(b.t, unix.Mount("", b.RuntimeDir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
}

func TestANearlyFullDiskAtTheStart(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	for _, free := range []int{0, 1 << 10, 17 << 10} {
		b.fill(free)
		b.runsCold(payload(t), "nearly full")
		assert.Empty(t, b.Daemons())
	}
	b.fill(24 << 10)
	b.runsWarm(payload(t))
	b.leavesNothing()
}

func TestFewInodesAtTheStart(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	require.NoError(t, unix.Mount("", b.RuntimeDir, "", unix.MS_REMOUNT, "nr_inodes=100"))
	b.runsCold(payload(t), "nearly full")
	b.leavesNothing()
}

func TestADaemonGivesWayAsItsDiskFills(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	release := b.hold()
	b.fill(16<<10 + 100)
	b.runsCold(payload(t, file("edition", strings.Repeat("2", 1<<16))), "nearly full")

	b.fill(0)
	b.WaitFor("the daemon to drain", func() bool { return b.List()[0].State == "draining" })
	release()
	b.leavesNothing()
}

func TestAReadOnlyDiskAtTheStart(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	b.makeReadOnly()
	b.runsCold(payload(t), "read-only file system")
	b.Setenv("TURBO_RUNTIME_DIR", b.RuntimeDir+"/missing")
	b.runsCold(payload(t), "read-only file system")
	b.leavesNothing()
}

// A disk with files open for writing cannot be remounted, so a read-only view covers it.
func TestAReadOnlyDiskUnderADaemon(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	release := b.hold()
	require.NoError(t, unix.Mount(b.RuntimeDir, b.RuntimeDir, "", unix.MS_BIND, ""))
	require.NoError(t, unix.Mount("", b.RuntimeDir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	b.runsWarm(payload(t))
	b.runsCold(payload(t, file("edition", "2")), "read-only file system")
	release()
	b.WaitGone()

	require.NoError(t, unix.Unmount(b.RuntimeDir, unix.MNT_DETACH))
	b.runsWarm(payload(t))
	b.leavesNothing()
}
