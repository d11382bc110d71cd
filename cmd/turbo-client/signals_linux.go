//go:build !portable

package main

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/inherit"
)

// ignoredForBase leaves out the signals that Python ignores anyway, so that they select no base.
func ignoredForBase() uint64 {
	return inherit.FirstSignals.Ignored &^ (1<<(unix.SIGPIPE-1) | 1<<(unix.SIGXFSZ-1))
}

// A forwarder passes the signals that would end or stop Python on to a committed call.
// Before the commit they act on the client alone, and nothing runs.
type forwarder struct {
	caught chan struct{} // closed once the handlers are in place

	mu   sync.Mutex
	conn *protocol.Conn // nil until the commit
}

// catchSignals works in the background: installing handlers starts threads,
// which can overlap the wait for the daemon.
func catchSignals() *forwarder {
	f := &forwarder{caught: make(chan struct{})}
	go func() {
		signals := make(chan os.Signal, 8)
		for _, sig := range []unix.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGTSTP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
			if !inherit.FirstSignals.Ignores(sig) {
				signal.Notify(signals, sig)
			}
		}
		close(f.caught)
		for sig := range signals {
			f.forward(int(sig.(syscall.Signal)))
		}
	}()
	return f
}

func (f *forwarder) commit(conn *protocol.Conn, commit protocol.Commit, fds []int) error {
	<-f.caught
	f.mu.Lock()
	defer f.mu.Unlock()
	takeCharge()
	err := conn.WriteFiles(protocol.KindCommit, commit, fds)
	if err == nil {
		f.conn = conn
	}
	return err
}

func (f *forwarder) forward(number int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case number == int(unix.SIGTSTP):
		// STOP, because the kernel drops TSTP for a group whose parent has gone.
		f.send(int(unix.SIGSTOP))
		raiseByDefault(number)
		f.send(int(unix.SIGCONT))
	case f.conn == nil:
		dieOf(number)
		os.Exit(128 + number)
	default:
		f.send(number)
	}
}

func (f *forwarder) send(number int) {
	if f.conn != nil {
		_ = f.conn.Write(protocol.KindSignal, protocol.Signal{Number: number}, nil) // the reader sees a lost daemon
	}
}

// dieOf ends this process by a signal, so that the shell reports what it would have for Python.
func dieOf(number int) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core worth having is the worker's
	raiseByDefault(number)
}

// raiseByDefault gives this process a signal with its default action. os/signal
// cannot restore that action: the runtime would turn SIGSEGV into a Go stack dump.
func raiseByDefault(number int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var ours inherit.Action
	sig := syscall.Signal(number)
	inherit.SetAction(sig, &inherit.Action{}, &ours)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	inherit.SetAction(sig, &ours, nil)
}
