package pool

import (
	"context"
	"encoding/hex"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/settings"
)

// A Worker is one process, for the length of one call.
type Worker struct {
	proc    *process
	req     *Request
	outputs []*os.File // stdout and stderr

	mu        sync.Mutex
	over      bool // the module has ended: what it left running must not be signalled
	signalled bool
}

// PID is the worker's process id.
func (w *Worker) PID() int { return w.proc.child.PID }

// prepare hands the call to the process, which runs nothing of it yet. A
// resident worker may answer with a refusal.
func (w *Worker) prepare(ctx context.Context) (refusal *reply, err error) {
	defer func() {
		if err != nil || refusal != nil {
			w.closeOutputs()
		}
	}()
	var theirs []int
	defer func() { closeAll(theirs...) }()
	for range 2 {
		ours, fd, err := outputPipe()
		if err != nil {
			return nil, err
		}
		w.outputs, theirs = append(w.outputs, ours), append(theirs, fd)
	}

	req := w.req
	_, perCall := splitEnv(req.Env)
	t := task{
		Zip: hex.EncodeToString([]byte(req.Code.Path)), FQN: req.Payload.FQN,
		Profile: req.Payload.Profile, Secrets: string(req.Payload.Secrets), NoFile: req.Payload.NoFile,
		Env:   hex.EncodeToString([]byte(strings.Join(append(perCall, ""), "\x00"))),
		Umask: req.Caller.Umask, Forced: req.Settings.Mode == settings.Resident,
	}
	_ = w.proc.conn.SetWriteDeadline(time.Now().Add(answerPatience))
	if w.proc.send(t, req.Payload.Params, theirs[0], theirs[1], int(req.Caller.Cwd.Fd())) != nil {
		return nil, errGone
	}
	_ = w.proc.conn.SetWriteDeadline(time.Time{})
	r, err := w.proc.await(ctx, answerPatience)
	if err == nil && (r.Unfit || r.Retire != "") {
		return &r, nil
	}
	return nil, err
}

// Abandon gives the worker back unused.
func (w *Worker) Abandon() {
	w.closeOutputs()
	if w.proc.send(verdict{Go: false}, nil) == nil && w.isResident() {
		w.keep()
	} else {
		w.dispose("")
	}
}

// Run runs the module and copies its output. It returns when the module has
// ended and all that it wrote has been copied, whoever still holds its pipes.
func (w *Worker) Run(stdout, stderr io.Writer) protocol.Exit {
	p, began := w.proc.pool, time.Now()
	_ = w.proc.send(verdict{Go: true}, nil) // if it has died, its status tells
	flushOut, flushErr := relay(w.outputs[0], stdout), relay(w.outputs[1], stderr)
	p.mu.Lock()
	w.proc.calls++
	w.proc.module = w.req.Payload.Module()
	calls, resident := w.proc.calls, w.proc.role == protocol.RoleResident
	if !resident {
		p.callBegan(w.proc.template)
	}
	p.mu.Unlock()

	r, reported := <-w.proc.replies
	exit := protocol.Exit{Code: r.Code}
	if !reported {
		exit = w.lastStatus()
	}
	w.mu.Lock()
	w.over = true
	signalled := w.signalled
	w.mu.Unlock()
	flushOut()
	flushErr()

	w.proc.base.watch.Add(r.paths, began)
	switch {
	case !resident:
		p.mu.Lock()
		p.callEnded(w.proc.template, r.Imports)
		p.mu.Unlock()
		w.dispose("")
	case !reported:
		w.dispose("it ended during a call")
	case signalled:
		w.dispose("its call was signalled")
	case r.Retire != "":
		w.dispose(r.Retire)
	default:
		if why := w.worn(calls); why != "" {
			w.dispose(why)
		} else {
			w.keep()
		}
	}
	return exit
}

// lastStatus is the end of a call that crashed, called os._exit or became another program.
func (w *Worker) lastStatus() protocol.Exit {
	switch status, known := w.proc.child.Wait(); {
	case !known:
		return protocol.Exit{Error: "the worker and its template both died; the outcome is unknown, and the module was not run again"}
	case status.Signaled():
		return protocol.Exit{Signal: int(status.Signal())}
	default:
		return protocol.Exit{Code: status.ExitStatus()}
	}
}

// Detach lets the module outlive the daemon, as something that a task left running does.
func (w *Worker) Detach() {
	// In flight to the worker, our end of the lifeline stays open for as long as the worker lives.
	_ = w.proc.send(verdict{}, nil, int(w.proc.lifeline.Fd()))
	w.mu.Lock()
	w.signalled = true
	w.mu.Unlock()
	w.proc.pool.mu.Lock()
	defer w.proc.pool.mu.Unlock()
	delete(w.proc.pool.processes, w.proc)
}

// Signal signals the call's process group. It reports false if the module had already ended.
func (w *Worker) Signal(sig unix.Signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.over {
		w.signalled = true
		w.proc.child.Signal(sig, true)
	}
	return !w.over
}

func (w *Worker) isResident() bool {
	w.proc.pool.mu.Lock()
	defer w.proc.pool.mu.Unlock()
	return w.proc.role == protocol.RoleResident
}

// dispose retires the process, and logs why unless that is routine.
func (w *Worker) dispose(why string) {
	w.proc.pool.lose(w.proc)
	if why != "" {
		w.proc.pool.event(protocol.EventRetire, w.req.Payload.Module(), "a resident worker: "+why)
	}
}

func (w *Worker) closeOutputs() {
	for _, f := range w.outputs {
		_ = f.Close()
	}
	w.outputs = nil
}
