package controller

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forwarded are the signals that turbod run passes on to its command.
var forwarded = []os.Signal{
	unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
	unix.SIGABRT, unix.SIGVTALRM, unix.SIGXCPU, unix.SIGPWR,
}

// spread is how long a sender may take to signal a job's processes one by one, as systemd and pkill do.
const spread = 50 * time.Millisecond

func catchSignals(wanted ...os.Signal) chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, sig := range wanted {
		if !signal.Ignored(sig) { // nohup: our children inherit that
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// supervise runs the command in our process group, so that the terminal and job
// control treat the two as one.
func supervise(program string, argv []string, signals chan os.Signal) (syscall.WaitStatus, error) {
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	process, err := os.StartProcess(program, argv, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL},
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
	witness := startWitness(argv)
	defer func() { witness.stop() }()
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
		if len(seen) > 0 { // it cannot forget them
			old := witness
			witness = startWitness(argv)
			old.stop()
		}
		group, _ := unix.Getpgid(command.Pid)
		for _, sig := range caught {
			if group != unix.Getpgrp() || !slices.Contains(seen, sig) {
				_ = command.Signal(sig)
			}
		}
	}
}

func isTerminal(f *os.File) bool {
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

// ExitAs ends this process as the command ended. A shell stops a loop only if
// its child died of the interrupt, and not if it exited with 130.
func ExitAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	switch sig := status.Signal(); sig {
	case unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGKILL: // Go ignores the rest, or dumps its stacks
		signal.Reset(sig)
		_ = unix.Kill(os.Getpid(), sig)
		time.Sleep(time.Second) // another thread may take the signal
	default:
	}
	os.Exit(128 + int(status.Signal()))
}
