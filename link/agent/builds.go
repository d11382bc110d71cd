package agent

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/rundir"
)

// What is kept of other builds, so that controllers of different releases can take turns.
const (
	keptBuilds = 2
	keptAge    = 7 * 24 * time.Hour
	uploadAge  = 10 * time.Minute // anything younger may be on its way in
)

// A build is the directory that holds this program and its client. Every agent that runs from an
// upload holds a shared lock on it, which systemd-tmpfiles respects too.
type build struct {
	dir  string
	lock *os.File
}

func holdBuild() (*build, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	b := &build{dir: filepath.Dir(self)}
	if b.lock, err = os.Open(b.dir); err != nil {
		return nil, err
	}
	if isUploaded(b.dir) {
		_ = os.Chtimes(b.dir, time.Now(), time.Now())
		_ = unix.Flock(int(b.lock.Fd()), unix.LOCK_SH) // without locks, its age protects it
	}
	return b, nil
}

func (b *build) client() string { return filepath.Join(b.dir, "turbo-client") }

func (b *build) release() { _ = b.lock.Close() }

// isUploaded reports whether start.sh has made dir. Any other holds an install, which is not ours to change.
func isUploaded(dir string) bool {
	const digits, digestLength = "0123456789", 32
	base, digest := filepath.Base(filepath.Dir(dir)), filepath.Base(dir)
	return (base == ".turbod-agent" || strings.TrimRight(base, digits) == "turbod-agent-") &&
		len(digest) == digestLength && strings.Trim(digest, digits+"abcdef") == ""
}

// pruneOthers removes old builds, and what cut uploads have left.
func (b *build) pruneOthers(now time.Time, keep int) {
	if !isUploaded(b.dir) {
		return
	}
	base := filepath.Dir(b.dir)
	entries, _ := os.ReadDir(base)
	var others []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && info.Name() != filepath.Base(b.dir) {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	kept := 0
	for _, other := range others {
		age, whole := now.Sub(other.ModTime()), !strings.HasPrefix(other.Name(), "upload.")
		if whole && kept < keep && age < keptAge {
			kept++
		} else if age > uploadAge {
			rundir.RemoveUnused(filepath.Join(base, other.Name()))
		}
	}
}
