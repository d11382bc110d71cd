package main

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// A forwarder passes INT, TERM and HUP on to a committed call. Before the
// commit they end the client, and nothing runs.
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
		for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP} {
			if !signal.Ignored(sig) { // nohup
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

func (f *forwarder) commit(conn *protocol.Conn) error {
	<-f.caught
	f.mu.Lock()
	defer f.mu.Unlock()
	err := conn.Write(protocol.KindCommit, nil, nil)
	if err == nil {
		f.conn = conn
	}
	return err
}

func (f *forwarder) forward(number int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.conn == nil {
		dieOf(number)
		os.Exit(128 + number)
	}
	_ = f.conn.Write(protocol.KindSignal, protocol.Signal{Number: number}, nil) // the reader sees a lost daemon
}

// dieOf ends this process by a signal's default action, so that the shell
// reports what it would have for Python. os/signal cannot restore that action:
// the runtime would turn SIGSEGV into a Go stack dump.
func dieOf(number int) {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core worth having is the worker's
	var defaultAction [4]uint64
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), syscall.Signal(number))
}
