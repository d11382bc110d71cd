package agent

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
)

// statusLost is what ssh exits with when the login shell died of a signal.
const statusLost = 255

// stdio is a command's three descriptors, and our ends of them.
type stdio struct {
	theirs [3]*os.File
	ours   [3]*os.File // a terminal has no stderr of its own
	tty    string
}

func openPipes() (s stdio, err error) {
	s.theirs[0], s.ours[0], err = os.Pipe()
	for fd := 1; fd <= 2 && err == nil; fd++ {
		s.ours[fd], s.theirs[fd], err = os.Pipe()
	}
	return s, err
}

func openWithoutInput() (s stdio, err error) {
	if s, err = openPipes(); err == nil {
		_ = s.theirs[0].Close()
		s.theirs[0], err = os.Open(os.DevNull)
	}
	return s, err
}

func closeAll(files [3]*os.File) {
	for _, file := range files {
		_ = file.Close() // it may be nil, or closed
	}
}

// runCommand returns an error only if nothing has run.
func (r *request) runCommand(result *wire.Result) (err error) {
	started, running := r.takeShortcut()
	if !running {
		if started, err = r.begin(r.Command); err != nil {
			return err
		}
	}
	s, shell := started.stdio, started.shell

	escalated, ended := make(chan struct{}), make(chan struct{})
	escalate := sync.OnceFunc(func() { close(escalated) })
	if r.After != "" {
		r.emit(nil, false) // the time for a prompt starts
	} else if !r.AwaitInput {
		escalate()
	}
	var readers, others sync.WaitGroup
	others.Go(func() { r.feed(s.ours[0], escalate, escalated, ended) })
	others.Go(func() {
		select {
		case <-r.gone:
			if r.sharesSignals && !r.runsOn {
				_ = syscall.Kill(-shell.Pid, syscall.SIGTERM)
			}
			r.letGo(s)
			r.release()
		case <-ended:
		}
	})
	for fd, from := range s.ours {
		if fd > 0 && from != nil {
			readers.Go(func() { r.relay(from, fd == 2, escalate) })
		}
	}

	state, err := shell.Wait()
	// As sshd does, wait for the end of pipes, but not for whatever else has the terminal open.
	if r.Terminal {
		_ = s.ours[1].SetReadDeadline(time.Now())
	} else if r.dropsLateOutput {
		_, _ = s.ours[1].SetReadDeadline(time.Now()), s.ours[2].SetReadDeadline(time.Now())
	}
	readers.Wait()
	close(ended)
	closeAll(s.ours)
	others.Wait()
	switch {
	case err == nil && state.Exited():
		result.Status = state.ExitCode()
	case err != nil || !r.inContainer:
		result.Status = statusLost
	case r.sharesSignals:
		result.Status, result.Signal = int(state.Sys().(syscall.WaitStatus).Signal()), true
	default:
		result.Status = 128 + int(state.Sys().(syscall.WaitStatus).Signal())
	}
	return nil
}

// feed leaves stdin open if there is nothing to send, as Ansible's ssh plugin does.
func (r *request) feed(stdin *os.File, escalate func(), escalated, ended <-chan struct{}) {
	for {
		select {
		case password := <-r.password:
			_, _ = stdin.Write(password)
			if r.AwaitInput {
				escalate()
			}
		case <-escalated:
			if len(r.Stdin.Bytes) > 0 {
				growPipe(stdin, len(r.Stdin.Bytes))
				_, _ = stdin.Write(r.Stdin.Bytes) // the command need not read it
			}
			if len(r.Stdin.Bytes) > 0 || r.inContainer {
				_ = stdin.Close()
			}
			return
		case <-ended:
			return
		}
	}
}

var buffers = sync.Pool{New: func() any { return new([wire.MaxOutput]byte) }}

func (r *request) relay(from *os.File, stderr bool, escalate func()) {
	buffer := buffers.Get().(*[wire.MaxOutput]byte)
	defer buffers.Put(buffer)
	var recent []byte
	searching := r.After != ""
	for leftovers := wire.Window; leftovers > 0; {
		n, err := from.Read(buffer[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			n, err = readWaiting(from, buffer[:])
			leftovers--
		}
		if err != nil || n == 0 {
			return
		}
		r.emit(buffer[:n], stderr)
		if searching {
			recent = slices.Concat(recent[max(0, len(recent)-len(r.After)):], buffer[:n])
			if searching = !bytes.Contains(recent, []byte(r.After)); searching {
				r.out.flush() // it may be a prompt
			} else {
				escalate()
			}
		}
	}
}

// readWaiting reads only what is there already.
func readWaiting(from *os.File, p []byte) (n int, err error) {
	err = control(from, func(fd int) (err error) {
		n, err = syscall.Read(fd, p)
		return err
	})
	return n, err
}

// letGo closes our ends, as the death of a task's ssh would. That hangs up a terminal, so one
// whose command must run on goes to a process that ends with the command, even after the agent.
func (r *request) letGo(s stdio) {
	if !r.runsOn || !r.Terminal {
		closeAll(s.ours)
		return
	}
	var master int
	err := control(s.ours[1], func(fd int) (err error) {
		master, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return
	}
	closeAll(s.ours)
	_ = syscall.SetNonblock(master, false)
	keeper := exec.Command("/bin/cat")
	stdin := os.NewFile(uintptr(master), "terminal")
	keeper.Stdin, keeper.Dir, keeper.SysProcAttr = stdin, "/", &syscall.SysProcAttr{Setsid: true}
	if keeper.Start() == nil {
		go func() { _ = keeper.Wait() }()
	}
	_ = stdin.Close()
}

// control uses a file's descriptor and, unlike Fd, leaves it non-blocking.
func control(file *os.File, use func(fd int) error) (err error) {
	raw, rawErr := file.SyscallConn()
	if rawErr == nil {
		rawErr = raw.Control(func(fd uintptr) { err = use(int(fd)) })
	}
	return errors.Join(rawErr, err)
}
