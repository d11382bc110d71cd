package pool

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/caller"
	"turbod/daemon/pool/policy"
	"turbod/protocol"
)

// Start starts a base.
func (h host) Start(call *policy.Call) (policy.Process, error) {
	req := call.Request.(*Request)
	c := req.interpreter
	proc := h.newProcess(req, protocol.RoleBase, "")
	stderr, err := proc.exec(req, []string{c.python, h.script, strconv.FormatUint(c.ignored, 10)})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.python, err)
	}
	proc.startup = &startup{limits: c.limits, stderr: stderr, complaint: make(chan string, 1)}
	go func() { proc.startup.complaint <- readComplaint(stderr) }()
	return proc, nil
}

// exec starts the request's Python in its directory, with its umask. It returns the program's
// stderr. All three streams are pipes, because Python sets up its streams for what it finds at its start.
func (proc *process) exec(req *Request, args []string) (stderr *os.File, err error) {
	ch, theirs, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs...)
	var ours [3]*os.File
	defer func() {
		if err != nil {
			ch.close()
			_, _, _ = ours[0].Close(), ours[1].Close(), ours[2].Close() // they may be nil
		}
	}()
	attr := &syscall.ProcAttr{Dir: req.cwdPath(), Env: req.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	if unix.Access(attr.Dir, unix.X_OK) != nil { // after become, a task can sit where it may not enter
		attr.Dir = "/"
	}
	for i := range ours {
		var stream *os.File
		if ours[i], stream, err = os.Pipe(); err != nil {
			return nil, err
		}
		if i == 0 {
			ours[i], stream = stream, ours[i]
		}
		defer func() { _ = stream.Close() }()
		attr.Files = append(attr.Files, stream.Fd()) // which makes it an ordinary, blocking one
	}
	_ = ours[0].Close()
	for _, fd := range theirs {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	proc.child, err = proc.pool.children.Start(func() (int, error) { return forkExec(req.interpreter.program, args, attr, req.Umask) })
	if err != nil {
		return nil, err
	}
	proc.adopt(ch)
	go func() {
		_, _ = io.Copy(io.Discard, ours[1])
		_ = ours[1].Close()
	}()
	return ours[2], nil
}

// forkExec uses a thread with a umask of its own, which ends with it. Where the
// kernel refuses that, the program starts with the daemon's.
func forkExec(program string, args []string, attr *syscall.ProcAttr, umask int) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread never ends; while it is locked, another is used
			defer runtime.UnlockOSThread()
			pid, err = forkExec(program, args, attr, umask)
			return
		}
		if unix.Unshare(unix.CLONE_FS) == nil {
			unix.Umask(umask)
		}
		pid, err = syscall.ForkExec(program, args, attr)
	}()
	<-done
	return pid, err
}

// A startup is what is needed until a base has said its first word.
type startup struct {
	limits    caller.Limits
	stderr    *os.File
	complaint chan string
}

// conclude takes the outcome of the wait for that word.
func (s *startup) conclude(proc *process, err error) error {
	defer func() { _ = s.stderr.Close() }()
	if err == nil {
		if err = s.limits.Impose(proc.child.PID); err != nil {
			proc.kill()
		}
		return protocol.Coded(protocol.CodeCallerLimits, err)
	}
	_ = s.stderr.SetReadDeadline(time.Now().Add(time.Second))
	if line := <-s.complaint; line != "" {
		err = fmt.Errorf("%w: %s", err, redact(line, proc.env))
	}
	return fmt.Errorf("start %s: %w", proc.describe(nil).Python, err)
}

// explain says why a process failed to start or warm up. Only a kill from
// outside stays ErrGone: anything else would happen again, and is remembered.
func (proc *process) explain(err error) error {
	child := proc.tracked()
	if !errors.Is(err, policy.ErrGone) || child == nil {
		proc.kill()
		return err
	}
	switch status, known := child.Wait(); {
	case !known || status.Signal() == unix.SIGKILL || status.Signal() == unix.SIGTERM:
		return err
	case status.Signaled():
		return fmt.Errorf("it died of %s", unix.SignalName(status.Signal()))
	default:
		return errors.New(cmp.Or(proc.lastFault(), fmt.Sprintf("it exited with status %d", status.ExitStatus())))
	}
}

// readComplaint picks the line that says why Python did not start.
func readComplaint(from io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(from, 1<<20))
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Fatal Python error") }); i >= 0 {
		return lines[i]
	}
	return lines[len(lines)-1]
}
