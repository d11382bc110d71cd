package controller

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/system"
)

// forwarded are the signals that turbod run passes on to its command.
var forwarded = append([]os.Signal{
	unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
	unix.SIGABRT, unix.SIGVTALRM, unix.SIGXCPU,
}, systemSignals...)

// spread is how long a sender may take to signal a job's processes one by one, as systemd and pkill do.
const spread = 50 * time.Millisecond

// catchSignals goes on ignoring those that this process was started to ignore, as do its children.
func catchSignals(wanted ...os.Signal) chan os.Signal {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, wanted...)
	ignoreFirstSignals()
	return signals
}

// supervise runs the command in our process group, so that the terminal and job
// control treat the two as one.
func supervise(program string, argv []string, signals chan os.Signal) (syscall.WaitStatus, error) {
	runtime.LockOSThread() // for EndWithParent
	defer runtime.UnlockOSThread()
	signal.Notify(signals, forwarded...) // the command may handle one that it starts with ignored
	program, words := withFirstSignals(program, argv)
	process, err := os.StartProcess(program, words, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   system.EndWithParent(&syscall.SysProcAttr{}),
	})
	if err != nil {
		return 0, err
	}
	ended, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		forward(signals, process, argv, ended)
	}()
	defer func() { close(ended); <-stopped }()
	state, err := process.Wait()
	if err != nil {
		return 0, err
	}
	return state.Sys().(syscall.WaitStatus), nil
}

// forward passes on those signals that have not reached the command by themselves.
func forward(signals <-chan os.Signal, command *os.Process, argv []string, ended <-chan struct{}) {
	witness := startWitness(argv, command.Pid)
	defer witness.stop()
	for {
		var caught []os.Signal
		select {
		case sig := <-signals:
			caught = append(caught, sig)
		case <-ended:
			return
		}
		select {
		case <-time.After(spread):
		case <-ended:
			return
		}
		for len(signals) > 0 {
			caught = append(caught, <-signals)
		}
		seen := witness.seen()
		group, _ := unix.Getpgid(command.Pid)
		for _, sig := range caught {
			if group != unix.Getpgrp() || !slices.Contains(seen, sig) {
				_ = command.Signal(sig)
			}
		}
	}
}

// ExitAs ends this process as the command ended. A shell stops a loop only if
// its child died of the interrupt, and not if it exited with 130.
func ExitAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	dieOf(status.Signal())
	os.Exit(128 + int(status.Signal()))
}
