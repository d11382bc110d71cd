package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	namesChange = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	anyChange   = namesChange | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

	maxLinks  = 40      // on the way to one path, as in the kernel
	maxPlaces = 1 << 16 // then the notifier starts afresh, and so forgets the paths of sets that have gone
)

// These change without inotify's knowledge.
var unwatchable = []uint32{
	unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC,
	unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC,
}

// A Notifier tells its sets when they need to look: when something has happened
// to any step on the way to one of their paths, or to the table of mounts.
// It reads its descriptors only when asked, so it never wakes an idle daemon.
type Notifier struct {
	mu         sync.Mutex
	inotify    int // -1 if there is none
	mounts     int
	err        error
	generation uint64 // counts the times that the following were forgotten
	places     map[string]place
	byPath     map[string]*interest // nil for a path that cannot be watched
	byWatch    map[int32]*interest
}

// A place is where a path leads.
type place struct {
	real    string // without symbolic links; empty if nothing is there
	isDir   bool
	covered bool // a change on the way there would be noticed
}

// An interest says which events in a directory matter. Those of the directory itself always do.
type interest struct {
	names            map[string]bool
	listing, modules bool
}

// NewNotifier returns one that works, or else one that covers nothing.
func NewNotifier() *Notifier {
	n := &Notifier{inotify: -1}
	var err error
	if n.mounts, err = unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		n.mounts, n.err = -1, fmt.Errorf("open /proc/self/mountinfo: %w", err)
	} else {
		n.reopen()
	}
	n.forget()
	return n
}

// Err says why some paths are not covered that could have been.
func (n *Notifier) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.err
}

// Close leaves the sets to check every path.
func (n *Notifier) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, _ = unix.Close(n.inotify), unix.Close(n.mounts)
	n.inotify, n.mounts = -1, -1
	n.forget()
}

func (n *Notifier) reopen() {
	_ = unix.Close(n.inotify)
	var err error
	if n.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		n.inotify, n.err = -1, fmt.Errorf("inotify: %w", err)
	}
}

func (n *Notifier) forget() {
	n.generation++
	n.places, n.byPath, n.byWatch = map[string]place{}, map[string]*interest{}, map[int32]*interest{}
}

// poll returns a number that stays the same while nothing has happened to the paths that were covered under it.
func (n *Notifier) poll() uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.inotify < 0 {
		return n.generation
	}
	fds := []unix.PollFd{{Fd: int32(n.inotify), Events: unix.POLLIN}, {Fd: int32(n.mounts), Events: unix.POLLPRI}}
	_, err := unix.Poll(fds, 0)
	if len(n.places) > maxPlaces {
		n.reopen()
		n.forget()
	} else if (fds[0].Revents != 0 && n.drain()) || fds[1].Revents != 0 || err != nil {
		n.forget()
	}
	return n.generation
}

// drain reports whether any waiting event matters.
func (n *Notifier) drain() (matters bool) {
	var buffer [4096]byte
	for {
		size, _ := unix.Read(n.inotify, buffer[:])
		if size <= 0 {
			return matters
		}
		for events := buffer[:size]; len(events) >= unix.SizeofInotifyEvent; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
			matters = matters || mask&unix.IN_Q_OVERFLOW != 0 || n.byWatch[id].matches(name, mask)
			events = events[end:]
		}
	}
}

func (i *interest) matches(name string, mask uint32) bool {
	if i == nil {
		return false
	}
	return name == "" || i.names[name] || (mask&namesChange != 0 && (i.listing || (i.modules && importable(name, true))))
}

// cover reports whether poll will tell of changes to an input.
func (n *Notifier) cover(input Input) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	at := n.reach(input.Path, 0)
	if !at.covered || at.real == "" || input.Kind == Existence || (!at.isDir && isCode(at.real)) {
		return at.covered
	}
	// Also a file, which may be written through another link or mount. Code is too plentiful for that.
	i := n.watch(at.real)
	if i != nil && (input.Kind == Modules || input.Kind == Search) {
		i.modules = true
	} else if i != nil {
		i.listing = true
	}
	return i != nil
}

func isCode(path string) bool {
	return strings.HasSuffix(path, ".py") || strings.HasSuffix(path, ".so")
}

// reach watches each step on the way to path.
func (n *Notifier) reach(path string, links int) place {
	path = strings.TrimRight(path, "/")
	slash := strings.LastIndexByte(path, '/')
	if slash < 0 || links > maxLinks {
		return place{real: "/", isDir: true, covered: path == "" && n.inotify >= 0}
	}
	at, known := n.places[path]
	if !known {
		at = n.step(n.reach(path[:slash], links), path[slash+1:], links)
		n.places[path] = at
	}
	return at
}

func (n *Notifier) step(from place, name string, links int) place {
	if !from.covered || !from.isDir {
		return place{covered: from.covered}
	}
	path := filepath.Join(from.real, name)
	if name == "." || name == ".." {
		return n.reach(path, links)
	}
	i := n.watch(from.real)
	if i == nil {
		return place{}
	}
	i.names[name] = true
	var info unix.Stat_t
	if unix.Lstat(path, &info) != nil {
		return place{covered: true}
	}
	if info.Mode&unix.S_IFMT != unix.S_IFLNK {
		return place{real: path, isDir: info.Mode&unix.S_IFMT == unix.S_IFDIR, covered: true}
	}
	target, err := os.Readlink(path)
	if err != nil {
		return place{}
	}
	if !filepath.IsAbs(target) {
		target = from.real + "/" + target
	}
	return n.reach(target, links+1)
}

// watch returns nil if changes at path cannot be noticed.
func (n *Notifier) watch(path string) *interest {
	if i, tried := n.byPath[path]; tried {
		return i
	}
	n.byPath[path] = nil
	var system unix.Statfs_t
	if unix.Statfs(path, &system) != nil || slices.Contains(unwatchable, uint32(system.Type)) {
		return nil
	}
	id, err := unix.InotifyAddWatch(n.inotify, path, anyChange)
	if err != nil {
		if errors.Is(err, unix.ENOSPC) {
			n.err = errors.New("fs.inotify.max_user_watches is used up")
		}
		return nil
	}
	if n.byWatch[int32(id)] == nil {
		n.byWatch[int32(id)] = &interest{names: map[string]bool{}}
	}
	n.byPath[path] = n.byWatch[int32(id)]
	return n.byPath[path]
}
