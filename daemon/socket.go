package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/ops/home"
	"turbod/protocol/inherit"
	"turbod/protocol/listen"
	"turbod/protocol/rundir"
)

// ErrRunning means that another daemon, or systemd, has the collection's socket.
var ErrRunning = errors.New("another daemon serves this collection")

// A socket is the right to accept a collection's calls: the socket lock, and
// then the listener.
type socket struct {
	place     rundir.Place
	dir       *os.File // the directory that we locked in, even if its name is later given to another
	lock      *os.File
	activated *os.File
	listener  net.Listener
	lockFile  os.FileInfo
	bound     os.FileInfo
}

func lockSocket(place rundir.Place, activated *os.File) (*socket, error) {
	// systemd listens without the lock, so the lock alone does not make a socket stale.
	rivals := []rundir.Place{place}
	if place.Session == "" { // a client may have started one for this session
		rivals = append(rivals, rundir.Place{Dir: place.Dir, Collection: place.Collection, Session: inherit.Session()})
	}
	for _, rival := range rivals {
		if activated == nil && home.Bound(rival.Socket()) {
			return nil, fmt.Errorf("%w: %s is in use", ErrRunning, rival.Socket())
		}
	}
	if activated != nil {
		if err := checkActivated(activated, place.Socket()); err != nil {
			return nil, err
		}
	}
	s := &socket{place: place, activated: activated}
	var err error
	if s.dir, err = os.Open(place.Dir); err != nil {
		return nil, err
	}
	if s.lock, err = rundir.Lock(place.SocketLock(), lockTimeout); errors.Is(err, rundir.ErrLocked) {
		err = fmt.Errorf("%w: %w; see turbod list", ErrRunning, err)
	}
	if err == nil {
		s.lockFile, err = s.lock.Stat()
	}
	if err == nil && !isFileAt(s.inDir(place.SocketLock()), s.lockFile) {
		err = fmt.Errorf("%s: %w", place.SocketLock(), os.ErrNotExist) // deleted while we waited
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *socket) listen() (err error) {
	path := s.inDir(s.place.Socket())
	switch {
	case s.activated != nil:
		s.listener, err = net.FileListener(s.activated)
	case home.Bound(path): // systemd took it while we waited for the lock
		err = fmt.Errorf("%w: %s is in use", ErrRunning, s.place.Socket())
	default:
		if err := unix.Unlink(path); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("remove %s: %w", s.place.Socket(), err)
		}
		if s.listener, err = listen.On(rundir.Listen(path)); err != nil {
			if !errors.Is(err, unix.EADDRINUSE) {
				_ = unix.Unlink(path) // in case we got as far as binding it
			}
			err = fmt.Errorf("listen on %s: %w", s.place.Socket(), cmp.Or(errors.Unwrap(err), err))
		}
	}
	if err != nil {
		return err
	}
	if s.bound, err = os.Lstat(path); err != nil {
		return fmt.Errorf("clients look for %s: %w", s.place.Socket(), errors.Unwrap(err))
	}
	return nil
}

// close lets a successor start. The listener is open until after the unlink,
// so our inode's number cannot yet belong to a successor's socket.
func (s *socket) close() {
	path := s.inDir(s.place.Socket())
	if s.activated == nil && isFileAt(s.inDir(s.place.SocketLock()), s.lockFile) && isFileAt(path, s.bound) {
		_ = unix.Unlink(path) // if this fails, the successor replaces it
	}
	if s.listener != nil {
		_ = s.listener.Close()
	}
	_ = s.lock.Close()
	_ = s.dir.Close()
}

// sweep removes dead daemons' homes from the directory that we locked in.
func (s *socket) sweep() []home.Record {
	return home.Sweep(rundir.Place{Dir: s.inDir("."), Collection: s.place.Collection, Session: s.place.Session})
}

// inDir returns a path to the file of that name in the directory that we locked in.
func (s *socket) inDir(path string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", s.dir.Fd(), filepath.Base(path))
}

// isFileAt reports whether path still leads to file.
func isFileAt(path string, file os.FileInfo) bool {
	now, err := os.Lstat(path)
	return err == nil && file != nil && os.SameFile(now, file)
}

// watchBinary returns a test of whether turbod has been upgraded or removed since this process started.
func watchBinary() (replaced func() bool) {
	path, _ := os.Executable()
	file, err := os.Stat("/proc/self/exe")
	inMemory := strings.HasPrefix(path, "/memfd:") // see package transient
	return func() bool { return err == nil && !inMemory && !isFileAt(path, file) }
}

// checkPlace drains a daemon that clients, or ops commands, can no longer find.
func (d *daemon) checkPlace() {
	switch _, recordErr := os.Lstat(d.home.RecordPath()); {
	case !isFileAt(d.Place.Socket(), d.socket.bound):
		d.drain("its socket was removed or replaced")
	case !isFileAt(d.Place.SocketLock(), d.socket.lockFile):
		d.drain("its lock was removed or replaced")
	case recordErr != nil:
		d.drain("its directory was removed or replaced")
	case d.Spawned && systemdListens(d.Place):
		d.drain("systemd now listens for its collection")
	case d.Spawned && d.replaced(): // the new build's calls go to another socket, whose making wakes us
		d.drain("its binary was replaced")
	}
}

// systemdListens reports whether the socket for every session is bound, and by no daemon.
func systemdListens(place rundir.Place) bool {
	if place.Session = ""; !home.Bound(place.Socket()) {
		return false
	}
	lock, err := os.Open(place.SocketLock())
	if err != nil {
		return true
	}
	defer func() { _ = lock.Close() }()
	return !rundir.Held(lock)
}

// watchPlace runs checkPlace whenever the runtime directory changes.
func (d *daemon) watchPlace() {
	changed := func() { time.Sleep(pollInterval) }
	if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		events := os.NewFile(uintptr(fd), "inotify")
		go func() {
			<-d.serving.Done()
			_ = events.Close()
		}()
		if _, err := unix.InotifyAddWatch(fd, d.Place.Dir, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE|unix.IN_MOVE_SELF); err == nil {
			changed = func() { _, _ = events.Read(make([]byte, 4096)) }
		}
	}
	for d.checkPlace(); d.serving.Err() == nil; d.checkPlace() {
		changed()
	}
}
