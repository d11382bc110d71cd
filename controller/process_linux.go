package controller

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forwarded are the signals that turbod run passes on to its command.
var forwarded = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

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
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		for {
			select {
			case sig := <-signals:
				if typed := (sig == unix.SIGINT || sig == unix.SIGQUIT) && inForeground(); !typed {
					_ = process.Signal(sig) // what was typed has reached the command already
				}
			case <-ended:
				return
			}
		}
	}()
	state, err := process.Wait()
	if err != nil {
		return 0, err
	}
	return state.Sys().(syscall.WaitStatus), nil
}

func inForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(tty) }()
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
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
