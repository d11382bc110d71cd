package pool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool/policy"
	"turbod/daemon/watch"
	"turbod/protocol"
	"turbod/reaper"
)

// A process is one Python process: a zygote or a worker.
type process struct {
	channel
	pool    *Pool
	parent  *process // that forked it; nil for a base
	startup *startup // only for a base
	env     []string // to keep its values out of the log
	born    time.Time
	inputs  *watch.Set // the files that its own imports read

	hasDerived atomic.Bool
	compiler   *process // at work beside this zygote's warm-up; may be nil

	replies chan reply    // closed when it can say no more
	known   chan struct{} // closed once child is set, or never will be
	child   *reaper.Child
	gone    chan struct{} // closed when it has ended and left the pool
	leaving atomic.Bool   // it has been told to, or has stopped talking
	sending sync.Mutex    // held by whoever sends to a zygote

	mu      sync.Mutex
	status  protocol.Process
	run     string // of its latest call
	fault   string // the internal error that it died of
	objects []fileVersion
}

func (p *Pool) newProcess(req *Request, role, module string) *process {
	proc := p.blankProcess(req.Env, protocol.Process{Role: role, Python: req.Python, Module: module})
	proc.run = req.Run
	return proc
}

func (p *Pool) blankProcess(env []string, status protocol.Process) *process {
	return &process{
		pool: p, env: env, status: status, born: time.Now(), inputs: p.notifier.NewSet(),
		replies: make(chan reply, 4), known: make(chan struct{}), gone: make(chan struct{}),
	}
}

// adopt registers a process that is being started on ch. A fork tells us its pid itself.
func (proc *process) adopt(ch channel) {
	proc.channel = ch
	p := proc.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processes[proc] = struct{}{}
	if proc.child != nil {
		close(proc.known)
	}
	if p.closed {
		proc.Retire()
	}
	go proc.listen()
}

// listen owns the process until it has ended.
func (proc *process) listen() {
	from := bufio.NewReaderSize(proc.conn, 1024)
	// Something that it forked may hold the channel open. What it sent stays readable.
	stopAtExit := func() {
		<-proc.child.Exited()
		_ = proc.conn.CloseRead()
	}
	forked := proc.child == nil
	if !forked {
		go stopAtExit()
	}
	r, err := receive(from)
	if forked {
		if r.PID > 0 {
			proc.child = proc.pool.children.Track(r.PID)
			go stopAtExit()
		}
		close(proc.known)
	}
	for ; err == nil; r, err = receive(from) {
		if proc.account(r); r.Reaped != 0 {
			proc.pool.children.Report(r.Reaped, unix.WaitStatus(r.Status))
		} else if r.Fault == "" {
			select {
			case proc.replies <- r:
			default: // it never has more than two to give unasked
			}
		}
	}
	close(proc.replies)
	if proc.child != nil {
		proc.child.Wait()
	}
	proc.leaving.Store(true)
	_ = proc.conn.Close()
	go proc.releaseLifeline()
	proc.pool.forget(proc)
	close(proc.gone)
}

// account logs and counts what any reply may carry.
func (proc *process) account(r reply) {
	if r.Logins+r.LoginsReused == 0 && r.Fault == "" && len(r.Degraded) == 0 {
		return
	}
	var run string
	status := proc.describe(func(status *protocol.Process) {
		status.Logins += r.Logins
		status.LoginsReused += r.LoginsReused
		if run = proc.run; r.Fault != "" {
			proc.fault = "an internal error: " + r.Fault
			r.Degraded = append(r.Degraded, degradation{protocol.CodeWorkerError, "a Python process ended with " + proc.fault})
		}
	})
	for _, d := range r.Degraded {
		proc.pool.log(protocol.Event{Kind: protocol.EventDegraded, Module: status.Module, Run: run, Code: d.Code, Reason: d.Reason})
	}
}

// describe returns the process's entry in a status, after any change.
func (proc *process) describe(change func(*protocol.Process)) protocol.Process {
	proc.mu.Lock()
	defer proc.mu.Unlock()
	if change != nil {
		change(&proc.status)
	}
	return proc.status
}

func (proc *process) lastFault() string {
	proc.mu.Lock()
	defer proc.mu.Unlock()
	return proc.fault
}

// await returns the next reply. A process that is silent for timeout, unless that is 0, is killed.
func (proc *process) await(ctx context.Context, timeout time.Duration) (reply, error) {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case r, ok := <-proc.replies:
		if !ok {
			return r, policy.ErrGone
		}
		if r.Error != "" {
			return r, errors.New(r.Error)
		}
		return r, nil
	case <-expired:
		proc.kill()
		return reply{}, fmt.Errorf("%w: no answer in %s: %w", policy.ErrGone, timeout, os.ErrDeadlineExceeded)
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
}

// watch takes in the files that the process has read since a given time.
func (proc *process) watch(inputs []watch.Input, since time.Time) {
	if len(inputs) == 0 {
		return
	}
	var files []watch.Input
	var objects []fileVersion
	for _, input := range inputs {
		if input.Kind == nativeCode {
			objects = append(objects, versionOf(input.Path))
		} else {
			files = append(files, input)
		}
	}
	proc.inputs.Record(files, since)
	proc.describe(func(*protocol.Process) { proc.objects = append(proc.objects, objects...) })
	if err := proc.pool.notifier.Err(); err != nil {
		proc.pool.polling.Do(func() {
			reason := "each call checks the imported files one by one: " + err.Error()
			proc.pool.log(protocol.Event{Kind: protocol.EventDegraded, Code: protocol.CodeNoInotify, Reason: reason})
		})
	}
}

func (proc *process) Changed() string {
	if path := proc.inputs.Changed(); path != "" {
		return redact(path, proc.env)
	}
	return ""
}

func (proc *process) MayRead(variable string) bool {
	proc.mu.Lock()
	objects := proc.objects
	proc.mu.Unlock()
	return slices.ContainsFunc(objects, func(o fileVersion) bool { return proc.pool.objects.mayRead(o, variable) })
}

// pid is 0, which no process has, until the process has said who it is.
func (proc *process) pid() int {
	if child := proc.tracked(); child != nil {
		return child.PID
	}
	return 0
}

func (proc *process) RSS() uint64 { return reaper.RSS(proc.pid()) }

func (proc *process) PSS() uint64 { return reaper.PSS(proc.pid()) }

func (proc *process) Stopped() bool {
	now, err := reaper.Look(proc.pid())
	return err == nil && now.Stopped
}

func (proc *process) Alive() bool { return !proc.leaving.Load() }

func (proc *process) Retire() {
	if proc.leaving.Swap(true) {
		return
	}
	_ = proc.conn.CloseWrite()
	go func() {
		select {
		case <-proc.gone:
		case <-time.After(retireTimeout):
			proc.kill()
		}
	}()
}

// kill ends the process alone: what it left running in its group lives on.
func (proc *process) kill() {
	proc.leaving.Store(true)
	if child := proc.tracked(); child != nil {
		child.Signal(unix.SIGKILL, false)
	}
	proc.close()
}

// tracked returns nil until the process has said who it is.
func (proc *process) tracked() *reaper.Child {
	select {
	case <-proc.known:
		return proc.child
	default:
		return nil
	}
}
