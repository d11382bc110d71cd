package reaper

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lostInterval paces the search for a process whose exit was never reported.
const lostInterval = 100 * time.Millisecond

// Children learns how each of the daemon's descendants ended. The daemon is a
// subreaper, so a process whose parent is gone becomes its child and leaves no
// zombie, whatever PID 1 does. A living parent passes on what it reaps to Report.
//
// It waits for any child, so its process must not use os/exec's Wait.
type Children struct {
	signals chan os.Signal
	stopped chan struct{}

	mu      sync.Mutex
	tracked map[int]*Child
}

// A Child is one tracked descendant.
type Child struct {
	PID int

	set    *Children
	exited chan struct{}
	status unix.WaitStatus // this and known are final once exited is closed
	known  bool
}

// Adopt makes this process the reaper of all its descendants.
func Adopt() *Children {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, orphans go to init as usual
	c := &Children{signals: make(chan os.Signal, 1), stopped: make(chan struct{}), tracked: map[int]*Child{}}
	signal.Notify(c.signals, unix.SIGCHLD)
	go func() {
		defer close(c.stopped)
		for range c.signals {
			c.reap()
		}
		c.reap()
	}()
	return c
}

// Close reaps what has died, and stops.
func (c *Children) Close() {
	signal.Stop(c.signals)
	close(c.signals)
	<-c.stopped
}

// Start tracks the process that start creates, with no moment in which its
// exit could be missed.
func (c *Children) Start(start func() (pid int, err error)) (*Child, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := start()
	if err != nil {
		return nil, err
	}
	c.end(pid, 0, false) // whoever had this pid before is gone
	child := &Child{PID: pid, set: c, exited: make(chan struct{})}
	c.tracked[pid] = child
	return child, nil
}

// Track tracks a process that a descendant has forked.
func (c *Children) Track(pid int) *Child {
	child, _ := c.Start(func() (int, error) { return pid, nil })
	return child
}

// Report records an exit that another process reaped.
func (c *Children) Report(pid int, status unix.WaitStatus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(pid, status, true)
}

func (c *Children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid > 0 {
			c.end(pid, status, true)
		} else if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func (c *Children) end(pid int, status unix.WaitStatus, known bool) {
	if child := c.tracked[pid]; child != nil {
		delete(c.tracked, pid)
		child.status, child.known = status, known
		close(child.exited)
	}
}

// Exited is closed when the process is known to have ended.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// Wait returns how the process ended. known is false if its parent reaped it
// and died before telling us, which only looking for the pid can reveal.
// A stopped parent reaps nothing, so Wait also reads a zombie's status itself.
func (c *Child) Wait() (status unix.WaitStatus, known bool) {
	ticker := time.NewTicker(lostInterval)
	defer ticker.Stop()
	for misses := 0; ; {
		select {
		case <-c.exited:
			return c.status, c.known
		case <-ticker.C:
		}
		if errors.Is(unix.Kill(c.PID, 0), unix.ESRCH) {
			misses++
		}
		c.set.mu.Lock()
		// By the fifth miss, a report on its way has had time to arrive.
		if p, _ := Look(c.PID); c.set.tracked[c.PID] == c && (p.hasStatus || misses == 5) {
			c.set.end(c.PID, p.status, p.hasStatus)
		}
		c.set.mu.Unlock()
	}
}

// Signal signals the process, or the whole group that it leads, unless it has ended.
func (c *Child) Signal(sig unix.Signal, group bool) {
	c.set.mu.Lock()
	defer c.set.mu.Unlock()
	if c.set.tracked[c.PID] != c {
		return
	}
	if group {
		_ = unix.Kill(-c.PID, sig)
		if pgid, err := unix.Getpgid(c.PID); err != nil || pgid == c.PID {
			return
		}
	}
	_ = unix.Kill(c.PID, sig)
}
