// Package room says whether the machine can spare memory and disk for turbod.
//
// Daemons of different users share nothing, but all of them can see what is free. Each leaves the
// same reserve of it alone, so one rule bounds them all together.
package room

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// The reserve is a quarter of a file system, within these bounds.
const (
	minDiskReserve = 16 << 20
	maxDiskReserve = 256 << 20
	inodeReserve   = 512
)

// A Room is how much of something is free, in bytes.
type Room struct {
	Of      string // for a message
	Free    int64
	Reserve int64 // the part that belongs to other programs
}

// Spare is what turbod may still take. Below zero, it must give back what it holds.
func (r Room) Spare() int64 { return r.Free - r.Reserve }

// Disk returns the room on the file system that holds path, or would if it were made.
func Disk(path string) Room {
	var info unix.Statfs_t
	err := unix.Statfs(path, &info)
	for ; errors.Is(err, unix.ENOENT) && path != filepath.Dir(path); err = unix.Statfs(path, &info) {
		path = filepath.Dir(path)
	}
	if err != nil {
		return Room{Of: path, Free: math.MaxInt64}
	}
	return diskOf(path, info)
}

// diskOf has a twin in the hook. testdata/disks.json holds them equal.
func diskOf(path string, info unix.Statfs_t) Room {
	if info.Blocks == 0 { // it does not count its space
		return Room{Of: path, Free: math.MaxInt64}
	}
	block := int64(info.Bsize) //nolint:unconvert // 32 bits on some machines
	r := Room{path, int64(info.Bavail) * block, min(max(int64(info.Blocks)*block/4, minDiskReserve), maxDiskReserve)}
	if info.Files > 0 && info.Ffree < inodeReserve {
		r.Free = 0
	}
	return r
}

// MayWrite returns why size more bytes may not go into dir, or nil.
func MayWrite(dir string, size int) error {
	if r := Disk(dir); r.Spare() < int64(size) {
		return protocol.Coded(protocol.CodeLowDisk, fmt.Errorf("the file system of %s is nearly full, and its last %d MiB are left to other programs", dir, r.Reserve>>20))
	}
	return nil
}
