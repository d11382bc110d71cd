package pool

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool/policy"
	"turbod/protocol"
	"turbod/protocol/settings"
)

// A Worker is one process, for the length of one call.
type Worker struct {
	job   *job
	lease *policy.Worker
	proc  *process

	mu          sync.Mutex
	over        bool          // the module has ended: what it left running must not be signalled
	interrupted chan struct{} // closed once it has been told to end, or left to itself
}

// PID is the worker's process id.
func (w *Worker) PID() int { return w.proc.child.PID }

// HasAdapter reports whether an adapter recognises the module, whatever the call's mode.
func (w *Worker) HasAdapter() bool { return w.lease.HasAdapter() }

// Prepare hands the call to the process, which runs nothing of it yet.
func (proc *process) Prepare(ctx context.Context, call *policy.Call) (refusal policy.Refusal, err error) {
	j := call.Request.(*job)
	var theirs []int
	if j.outputs, theirs, err = outputPipes(); err != nil {
		return refusal, err
	}
	defer func() {
		if err != nil || refusal != (policy.Refusal{}) {
			j.closeOutputs()
		}
	}()
	proc.describe(func(status *protocol.Process) {
		if proc.run = j.Run; status.Role != protocol.RoleResident {
			status.Role, status.Module, status.Calls = protocol.RoleForked, call.Module, 0
		}
	})
	t := task{
		setting: j.setting(), Profile: j.Payload.Profile, Secrets: string(j.Payload.Secrets), NoFile: j.Payload.NoFile,
		Terminal: j.Terminal, Forced: j.Settings.Mode == settings.Resident,
	}
	_ = proc.conn.SetWriteDeadline(time.Now().Add(answerTimeout))
	err = proc.send(t, j.Payload.Params, theirs[0], theirs[1], j.cwd())
	if closeAll(theirs...); err != nil {
		return refusal, policy.ErrGone
	}
	_ = proc.conn.SetWriteDeadline(time.Time{})
	r, err := proc.await(ctx, answerTimeout)
	return policy.Refusal{Unfit: r.Unfit, Retire: r.Retire, Outdated: r.Outdated}, err
}

// Abandon gives the worker back unused.
func (w *Worker) Abandon() {
	w.job.close()
	w.lease.Abandon(w.proc.send(verdict{Go: false}, nil) == nil)
}

// Run runs the module and copies its output. It returns when the module has
// ended and all that it wrote has been copied, whoever still holds its pipes.
// Only if it forked and printed nothing does Run wait for those, as Ansible would.
func (w *Worker) Run(stdout, stderr io.Writer) protocol.Exit {
	j, began := w.job, time.Now()
	defer j.close()
	_ = w.proc.send(verdict{Go: true}, nil) // if it has died, its status tells
	result := &resultWriter{Writer: stdout}
	if j.script != nil {
		for i, to := range []io.Writer{stdout, stderr} {
			if text := j.script.printed[i].bytes(); len(text) > 0 {
				_, _ = to.Write(text)
			}
		}
	}
	out, errOut := relay(j.outputs[0], result), relay(j.outputs[1], stderr)
	j.outputs = nil
	status := w.proc.describe(func(status *protocol.Process) {
		status.Module = j.Payload.Module()
		status.Calls++
	})
	if status.Calls == 1 && w.proc.parent.describe(nil).Role == protocol.RoleTemplate {
		w.proc.parent.describe(func(status *protocol.Process) { status.Calls++ })
	}
	w.lease.Begin()

	r, reported := <-w.proc.replies
	exit := protocol.Exit{Code: r.Code}
	if !reported {
		exit = w.lastStatus()
	}
	w.mu.Lock()
	w.over = true
	w.mu.Unlock()
	if (r.Forked || !reported) && exit.Signal == 0 && exit.Error == "" {
		out.flushOrFollow(func() bool { return !result.began.Load() }, w.interrupted)
	} else {
		out.flush()
	}
	errOut.flush()

	w.proc.watch(r.inputs, began)
	outcome := policy.Outcome{Imports: r.Imports, WrongGuess: r.WrongGuess, Retire: r.Retire}
	select {
	case <-w.interrupted:
		outcome.Retire = "its call was signalled"
	default:
	}
	if !reported {
		outcome.Retire = "it ended during a call"
	}
	w.lease.End(outcome)
	return exit
}

// A resultWriter notes whether a module's result has begun.
type resultWriter struct {
	io.Writer
	began atomic.Bool
}

func (r *resultWriter) Write(p []byte) (int, error) {
	r.began.Store(true)
	return r.Writer.Write(p)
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
		w.interrupt()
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
	if w.interrupt(); w.over {
		return
	}
	// In flight to the worker, our end of the lifeline stays open for as long as the worker lives.
	// This may overtake Run's verdict, so it says the same.
	_ = w.proc.send(verdict{Go: true}, nil, int(w.proc.lifeline.Fd()))
	w.proc.pool.forget(w.proc)
}

// interrupt is called with mu held.
func (w *Worker) interrupt() {
	select {
	case <-w.interrupted:
	default:
		close(w.interrupted)
	}
}
