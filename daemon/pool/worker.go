package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool/policy"
	"turbod/protocol"
	"turbod/protocol/settings"
)

// A Worker is one process, for the length of one call.
type Worker struct {
	req   *Request
	lease *policy.Worker
	proc  *process

	began time.Time

	mu          sync.Mutex
	over        bool // the module has ended: what it left running must not be signalled
	interrupted bool // it has been told to end, or left to itself
}

// PID is the worker's process id.
func (w *Worker) PID() int { return w.proc.child.PID }

// Waited is for how long the call waited for warm-ups.
func (w *Worker) Waited() time.Duration { return w.lease.Waited }

// HasAdapter reports whether an adapter recognises the module, whatever the call's mode.
func (w *Worker) HasAdapter() bool { return w.lease.HasAdapter() }

// Prepare hands the call to the process, which runs nothing of it yet.
func (proc *process) Prepare(ctx context.Context, call *policy.Call) (refusal policy.Refusal, err error) {
	req := call.Request.(*Request)
	proc.describe(func(status *protocol.Process) {
		if proc.run = req.Run; status.Role != protocol.RoleResident {
			status.Role, status.Module, status.Calls = protocol.RoleForked, call.Module, 0
		}
	})
	t := task{
		setting: req.setting(), Profile: req.Payload.Profile, Secrets: string(req.Payload.Secrets), NoFile: req.Payload.NoFile,
		Forced: req.Settings.Mode == settings.Resident, Era: req.Era,
	}
	_ = proc.conn.SetWriteDeadline(time.Now().Add(answerTimeout))
	if proc.send(t, req.Payload.Params, req.cwd()) != nil {
		return refusal, policy.ErrGone
	}
	_ = proc.conn.SetWriteDeadline(time.Time{})
	r, err := proc.await(ctx, answerTimeout)
	return r.Refusal, err
}

// Abandon gives the worker back unused.
func (w *Worker) Abandon() {
	w.lease.Abandon(w.proc.send(verdict{Go: false}, nil) == nil)
}

// Start hands the caller's descriptors to the worker, which runs the module on them. After an
// error, nothing has run and the worker has been given back.
func (w *Worker) Start(commit protocol.Commit, fds []int) error {
	wanted := protocol.MinCommitFiles
	if commit.Terminal {
		wanted = protocol.MaxCommitFiles
	}
	if len(fds) != wanted {
		w.Abandon()
		return protocol.Coded(protocol.CodeNoDescriptors, errors.New("the daemon could not take the caller's descriptors"))
	}
	w.began = time.Now()
	if err := w.proc.send(verdict{Commit: commit, Go: true}, nil, fds...); err != nil { // a worker does nothing with part of a message
		w.lease.Abandon(false)
		return fmt.Errorf("start the module: %w", err)
	}
	status := w.proc.describe(func(status *protocol.Process) {
		status.Module = w.req.Payload.Module()
		status.Calls++
	})
	if status.Calls == 1 && w.proc.parent.describe(nil).Role == protocol.RoleTemplate {
		w.proc.parent.describe(func(status *protocol.Process) { status.Calls++ })
	}
	w.lease.Begin()
	return nil
}

// Wait returns when the module has ended. The caller waits for whatever else holds its output.
func (w *Worker) Wait() protocol.Exit {
	r, reported := <-w.proc.replies
	exit := protocol.Exit{Code: r.Code}
	if !reported {
		exit = w.lastStatus()
	}
	w.proc.watch(r.inputs, w.began)
	outcome := policy.Outcome{Imports: r.Imports, WrongGuess: r.WrongGuess, Retire: r.Retire}
	w.mu.Lock()
	if w.over = true; w.interrupted {
		outcome.Retire = "its call was signalled"
	}
	w.mu.Unlock()
	if !reported {
		outcome.Retire = "it ended during a call"
	}
	w.lease.End(outcome)
	return exit
}

// lastStatus is the end of a call that crashed, called os._exit or became another program.
func (w *Worker) lastStatus() protocol.Exit {
	switch status, known := w.proc.child.Wait(); {
	case w.proc.lastFault() != "":
		return protocol.Exit{Error: "the worker ended with " + w.proc.lastFault() + "; the outcome is unknown, and the module was not run again"}
	case !known:
		return protocol.Exit{Error: "the worker and its template both died; the outcome is unknown, and the module was not run again"}
	case status.Signaled():
		return protocol.Exit{Signal: int(status.Signal())}
	default:
		return protocol.Exit{Code: status.ExitStatus()}
	}
}

// Signal signals the call's process group. It reports false if the module had already ended.
func (w *Worker) Signal(sig unix.Signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if sig != unix.SIGSTOP && sig != unix.SIGCONT { // Ctrl-Z changes nothing in a worker
		w.interrupted = true
	}
	if !w.over {
		w.proc.child.Signal(sig, true)
	}
	return !w.over
}

// Detach lets the module outlive the daemon, as something that a task left running does.
func (w *Worker) Detach() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted = true; w.over {
		return
	}
	// In flight to the worker, our end of the lifeline stays open for as long as the worker lives.
	_ = w.proc.send(verdict{}, nil, int(w.proc.lifeline.Fd()))
	w.proc.pool.forget(w.proc)
}
