package pool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/reaper"
)

// errGone means that a process died or stopped answering before a call was
// committed. Another may do better.
var errGone = errors.New("a Python process was lost")

// A process is one Python process: a zygote or a worker.
type process struct {
	channel
	pool    *Pool
	base    *base
	born    time.Time
	replies chan reply    // closed when it can say no more
	known   chan struct{} // closed once child is set, or never will be
	child   *reaper.Child
	gone    chan struct{} // closed when it has ended and left the pool

	// For the call that has it.
	template *template // where a worker came from
	firstRSS uint64    // a resident worker's size after its first call

	// Guarded by pool.mu.
	role     string
	module   string
	calls    uint64
	busy     bool // a call has it, and that call will dispose of it
	retiring bool

	logins, loginsReused uint64
}

// adopt registers a process that is being started on ch. child is nil for a
// fork, which tells us its pid itself.
func (p *Pool) adopt(b *base, ch channel, child *reaper.Child, role, module string) *process {
	proc := &process{
		channel: ch, pool: p, base: b, born: time.Now(), child: child, role: role, module: module,
		replies: make(chan reply, 4), known: make(chan struct{}), gone: make(chan struct{}),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processes[proc] = struct{}{}
	if b.closed || p.closed {
		proc.retire()
	}
	go proc.listen()
	return proc
}

// listen owns the process until it has ended.
func (proc *process) listen() {
	from := bufio.NewReaderSize(proc.conn, 1024)
	r, err := receive(from)
	if proc.child == nil && r.PID > 0 {
		proc.child = proc.pool.children.Track(r.PID)
	}
	close(proc.known)
	if proc.child != nil {
		go func() {
			// Something that it forked may hold the channel open. What it sent stays readable.
			<-proc.child.Exited()
			_ = proc.conn.CloseRead()
		}()
	}
	for ; err == nil; r, err = receive(from) {
		proc.account(r)
		if r.Reaped != 0 {
			proc.pool.children.Report(r.Reaped, unix.WaitStatus(r.Status))
			continue
		}
		select {
		case proc.replies <- r:
		default: // it never has more than two to give unasked
		}
	}
	close(proc.replies)
	if proc.child != nil {
		proc.child.Wait()
	}
	proc.close()
	proc.pool.mu.Lock()
	delete(proc.pool.processes, proc)
	proc.pool.mu.Unlock()
	close(proc.gone)
}

// account logs and counts what any reply may carry.
func (proc *process) account(r reply) {
	proc.pool.mu.Lock()
	proc.logins += r.Logins
	proc.loginsReused += r.LoginsReused
	module := proc.module
	proc.pool.mu.Unlock()
	for _, d := range r.Degraded {
		proc.pool.event("degraded", module, d.Code+": "+d.Reason)
	}
}

// await returns the next reply. A process that is silent for patience is killed.
func (proc *process) await(ctx context.Context, patience time.Duration) (reply, error) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case r, ok := <-proc.replies:
		if !ok {
			return r, errGone
		}
		if r.Error != "" && r.Skip == "" {
			return r, errors.New(r.Error)
		}
		return r, nil
	case <-timer.C:
		proc.kill()
		return reply{}, fmt.Errorf("%w: no answer in %s: %w", errGone, patience, os.ErrDeadlineExceeded)
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
}

// fork has the zygote proc make a child. A zygote that fails to answer is killed.
func (proc *process) fork(ctx context.Context, o order, role, module string) (*process, error) {
	ch, theirs, err := newChannel()
	if err != nil {
		return nil, err
	}
	_ = proc.conn.SetWriteDeadline(time.Now().Add(answerPatience))
	err = proc.send(o, nil, theirs...)
	closeAll(theirs...)
	if err != nil {
		ch.close()
		if errors.Is(err, unix.ETOOMANYREFS) {
			return nil, err
		}
		proc.pool.lose(proc)
		return nil, errGone
	}
	child := proc.pool.adopt(proc.base, ch, nil, role, module)
	if _, err := child.await(ctx, answerPatience); err != nil {
		child.kill()
		if errors.Is(err, errGone) {
			proc.pool.lose(proc)
		}
		return nil, err
	}
	return child, nil
}

// lose retires proc.
func (p *Pool) lose(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc.retire()
}

// usable reports whether it is worth talking to. pool.mu is held.
func (proc *process) usable() bool {
	if proc == nil {
		return false
	}
	_, present := proc.pool.processes[proc]
	return present && !proc.retiring
}

// retire asks the process to finish what it has been sent and leave, and kills
// it if it does not. pool.mu is held.
func (proc *process) retire() {
	if proc == nil || proc.retiring {
		return
	}
	proc.retiring = true
	_ = proc.conn.CloseWrite()
	go func() {
		select {
		case <-proc.gone:
		case <-time.After(retirePatience):
			proc.kill()
		}
	}()
}

// kill ends the process alone: what it left running in its group lives on.
func (proc *process) kill() {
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

// RSS returns the resident memory of process pid, or 0 if it has gone.
func RSS(pid int) uint64 {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	fields := strings.Fields(string(text))
	if len(fields) < 2 {
		return 0
	}
	pages, _ := strconv.ParseUint(fields[1], 10, 64)
	return pages * uint64(os.Getpagesize())
}
