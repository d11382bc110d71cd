//go:build backends

package limits

import (
	"fmt"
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
	require.NoError(t, unix.Mount("tmpfs", b.RuntimeDir, "tmpfs", 0, "mode=700,size=4m,nr_inodes=1000"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(b.RuntimeDir, unix.MNT_DETACH)) })
	return b
}

// fill leaves the disk with so many free pages.
func (b *box) fill(free int) {
	filler := b.RuntimeDir + "/filler"
	require.ErrorIs(b.t, os.WriteFile(filler, make([]byte, 5<<20), 0o600), unix.ENOSPC)
	info, err := os.Stat(filler)
	require.NoError(b.t, err)
	require.NoError(b.t, os.Truncate(filler, info.Size()-int64(free*os.Getpagesize())))
}

func (b *box) makeReadOnly() {
	require.NoError(b.t, unix.Mount("", b.RuntimeDir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
}

// tryUntilWarm gives a fresh disk ever more room, so that ever later writes of a start fail.
func tryUntilWarm(t *testing.T, prepare func(b *box, room int)) {
	room := 0
	for warm := false; !warm && !t.Failed(); room += 1 + room/4 {
		require.Less(t, room, 200, "no call runs warm")
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			b := onOwnDisk(t)
			prepare(b, room)
			out := b.start(payload(t), strict).Wait()
			if warm = out.Exit == 0; !warm {
				assert.Contains(t, out.Stdout, "no space left on device")
				b.succeeds(b.start(payload(t)))
			}
			b.leavesNothing()
		})
	}
	assert.Greater(t, room, 1, "the disk was never full")
}

func TestAFullDiskAtTheStart(t *testing.T) {
	t.Parallel()
	tryUntilWarm(t, (*box).fill)
}

func TestNoInodesAtTheStart(t *testing.T) {
	t.Parallel()
	tryUntilWarm(t, func(b *box, room int) {
		require.NoError(b.t, unix.Mount("", b.RuntimeDir, "", unix.MS_REMOUNT, fmt.Sprintf("nr_inodes=%d", 1+room)))
	})
}

func TestAFullDiskUnderADaemon(t *testing.T) {
	t.Parallel()
	b := onOwnDisk(t)
	release := b.hold()
	b.fill(0)
	edited := payload(t, file("edition", strings.Repeat("2", 1<<16)))
	b.runsWarm(payload(t))
	b.runsCold(edited, "no space left on device")

	b.fill(100)
	b.runsWarm(edited)
	b.fill(0)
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
