package agent

import (
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/room"
	"turbod/protocol/rundir"
)

// giveBack removes other builds, and then this one, while the host needs their room. It returns why
// this one may not stay, or nil.
func (b *build) giveBack() error {
	if !isUploaded(b.dir) || b.crowding() == nil {
		return nil
	}
	b.pruneOthers(time.Now(), 0)
	err := b.crowding()
	if err != nil {
		b.release()
		rundir.RemoveUnused(b.dir)
	}
	return err
}

func (b *build) crowding() error {
	if err := room.MayWrite(b.dir, 0); err != nil {
		return err
	}
	var info unix.Statfs_t
	if unix.Statfs(b.dir, &info) == nil && (info.Type == unix.TMPFS_MAGIC || info.Type == unix.RAMFS_MAGIC) {
		return room.MayGrow()
	}
	return nil
}
