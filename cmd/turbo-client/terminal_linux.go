//go:build !portable

package main

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// inputInterval paces the look at typed input that is not the module's to take.
const inputInterval = 50 * time.Millisecond

// A terminal stands for the caller's controlling terminal, which only the caller's session can
// have. The module gets one of its own, and the two are relayed. A nil terminal is none.
type terminal struct {
	real     int
	master   *os.File
	masterFD int
	slave    int
	addsCR   bool // the real one does that to each newline, so the module's must not do it too
	relayed  chan struct{}

	mu     sync.Mutex
	saved  *unix.Termios // the real one's modes, while we have changed them
	closed bool
}

func openTerminal() (_ *terminal, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	t := &terminal{slave: -1}
	if t.real, err = unix.Open("/dev/tty", flags, 0); err != nil {
		return nil, nil
	}
	defer func() {
		if err != nil {
			t.close()
		}
	}()
	modes, err := unix.IoctlGetTermios(t.real, unix.TCGETS)
	if err != nil {
		return nil, err
	}
	t.addsCR = modes.Oflag&(unix.OPOST|unix.ONLCR) == unix.OPOST|unix.ONLCR
	if t.masterFD, err = unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0); err != nil {
		return nil, err
	}
	t.master = os.NewFile(uintptr(t.masterFD), "terminal")
	number, err := unix.IoctlGetUint32(t.masterFD, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(t.masterFD, unix.TIOCSPTLCK, 0)); err != nil {
		return nil, err
	}
	if t.slave, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0); err != nil {
		return nil, err
	}
	if size, err := unix.IoctlGetWinsize(t.real, unix.TIOCGWINSZ); err == nil {
		_ = unix.IoctlSetWinsize(t.slave, unix.TIOCSWINSZ, size)
	}
	return t, unix.IoctlSetTermios(t.slave, unix.TCSETS, modes)
}

// streams returns the module's descriptors: ours, with its terminal wherever we have ours.
func (t *terminal) streams() (commit protocol.Commit, fds []int) {
	fds = []int{int(stdin), int(stdout), int(stderr)}
	if t == nil {
		return commit, fds
	}
	session, _ := unix.Getsid(0)
	for i, fd := range fds {
		if owner, err := unix.IoctlGetUint32(fd, unix.TIOCGSID); err == nil && int(owner) == session {
			fds[i] = t.slave
		}
	}
	// So it is under "ssh -tt". A user's shell, and sudo's monitor, keep their commands in other groups.
	hangUp := fds[stdout] == t.slave && session == unix.Getpgrp()
	return protocol.Commit{Terminal: true, HangUp: hangUp}, append(fds, t.slave)
}

// relay starts once the module has its descriptors.
func (t *terminal) relay() {
	if t == nil {
		return
	}
	_ = unix.Close(t.slave) // so that the master shows whether anyone has it open
	t.slave, t.relayed = -1, make(chan struct{})
	go t.copyOutput()
	go t.copyInput()
}

func (t *terminal) copyOutput() {
	defer close(t.relayed)
	buffer, held := make([]byte, 32<<10), 0
	// A master that nobody has open gives an error, and is ready again when someone writes.
	copyWaiting := func(uintptr) (done bool) {
		for range 64 { // a child that never stops writing must not keep us
			n, err := unix.Read(t.masterFD, buffer[held:])
			if err != nil || n == 0 {
				return false
			}
			text := buffer[:held+n]
			if held = 0; t.addsCR && text[len(text)-1] == '\r' {
				text, held = text[:len(text)-1], 1
			}
			if t.addsCR {
				text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
			}
			t.takeOver(held == 0 && text[len(text)-1] != '\n')
			_, _ = stream(t.real).Write(text)
			buffer[0] = '\r'
		}
		return true
	}
	if raw, err := t.master.SyscallConn(); err == nil {
		for raw.Read(copyWaiting) == nil { //nolint:revive // until close sets the deadline
		}
	}
	copyWaiting(0)
	_, _ = stream(t.real).Write(buffer[:held])
}

// copyInput leaves what is typed to others, unless the module has its terminal open.
func (t *terminal) copyInput() {
	for buffer := make([]byte, 4096); ; {
		typed := []unix.PollFd{{Fd: int32(t.real), Events: unix.POLLIN}}
		if _, err := unix.Poll(typed, -1); err != nil {
			continue
		}
		if typed[0].Revents != unix.POLLIN {
			return
		}
		unopened, _ := unix.Poll([]unix.PollFd{{Fd: int32(t.masterFD)}}, 0)
		if unopened != 0 || !t.takeOver(false) {
			time.Sleep(inputInterval)
		} else if n, err := unix.Read(t.real, buffer); err == nil {
			_, _ = t.master.Write(buffer[:n])
		}
	}
}

// takeOver leaves echo and line editing to the module's terminal, where it may have turned them off
// for a password. It reports false if the call has ended, or we are in the background. For a prompt
// it goes ahead even there: that stops the job, or has sudo bring it forward, as a cold read would.
func (t *terminal) takeOver(prompt bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if group, _ := unix.IoctlGetUint32(t.real, unix.TIOCGPGRP); t.closed || (int(group) != unix.Getpgrp() && !prompt) {
		return false
	}
	if modes, err := unix.IoctlGetTermios(t.real, unix.TCGETS); err == nil && t.saved == nil && modes.Lflag&unix.ICANON != 0 {
		raw := *modes
		raw.Lflag &^= unix.ICANON | unix.ECHO
		raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
		t.saved = modes
		_ = unix.IoctlSetTermios(t.real, unix.TCSETS, &raw)
	}
	return true
}

// close returns once all that the module wrote has been copied.
func (t *terminal) close() {
	if t == nil {
		return
	}
	if t.relayed != nil {
		_ = t.master.SetReadDeadline(time.Unix(1, 0))
		<-t.relayed
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed = true; t.saved != nil {
		_ = unix.IoctlSetTermios(t.real, unix.TCSETS, t.saved)
	}
	// The others close at an exec or exit, which follows.
}
