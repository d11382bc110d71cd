package pool

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool/policy"
	"turbod/protocol"
)

// Derive has the zygote proc fork another.
func (proc *process) Derive(call *policy.Call, what policy.Order) (policy.Process, error) {
	req := call.Request.(*Request)
	o := order{Role: protocol.RoleBase, setting: req.setting(), Imports: what.Guesses, Skip: append([]string{}, what.Skip...)}
	if len(what.Guesses) > 0 {
		o.Zip = ""
	}
	child := proc.pool.newProcess(req, protocol.RoleBase, "")
	if what.Kind == policy.Template {
		o.Role, child.status.Role, child.status.Module = protocol.RoleTemplate, protocol.RoleTemplate, call.Module
		child.status.Calls = proc.describe(nil).Calls
	}
	if err := proc.fork(child, o, req.cwd()); err != nil {
		return nil, err
	}
	if proc.parent == nil && !proc.hasDerived.Swap(true) && runtime.NumCPU() > 1 {
		child.compiler = proc.startCompiler(req)
	}
	return child, nil
}

// startCompiler has a base compile the request's files, which is half of a first warm-up. It may return nil.
func (proc *process) startCompiler(req *Request) *process {
	compiler := proc.pool.newProcess(req, "", "")
	if proc.fork(compiler, order{Role: "compiler", setting: req.setting()}) != nil {
		return nil
	}
	return compiler
}

// Ready waits for a zygote's start or warm-up.
func (proc *process) Ready(ctx context.Context) (policy.Report, error) {
	if proc.compiler != nil {
		defer proc.compiler.Retire()
	}
	if proc.parent != nil {
		if err := proc.awaitStart(ctx); err != nil {
			return policy.Report{}, err
		}
	}
	r, err := proc.await(ctx, 0)
	if err != nil {
		err = proc.explain(err)
	}
	if proc.startup != nil {
		err = proc.startup.conclude(proc, err)
	}
	if err != nil {
		return policy.Report{}, err
	}
	proc.watch(r.inputs, proc.born)
	return r.Report, nil
}

// Fork has the template proc fork a worker.
func (proc *process) Fork(ctx context.Context, role string) (policy.Process, error) {
	of := proc.describe(nil)
	child := proc.pool.blankProcess(proc.env, protocol.Process{Role: role, Python: of.Python, Module: of.Module})
	o := order{Role: role}
	if role == protocol.RoleSpare {
		o.Role = protocol.RoleForked
	}
	err := proc.fork(child, o)
	if err == nil {
		err = child.awaitStart(ctx)
	}
	if err != nil {
		return nil, err
	}
	return child, nil
}

// fork sends the zygote proc its order. A zygote that does not take it is retired.
func (proc *process) fork(child *process, o order, fds ...int) error {
	ch, theirs, err := newChannel()
	if err != nil {
		return err
	}
	proc.sending.Lock()
	_ = proc.conn.SetWriteDeadline(time.Now().Add(answerTimeout))
	err = proc.send(o, nil, append(theirs, fds...)...)
	proc.sending.Unlock()
	closeAll(theirs...)
	if err != nil {
		ch.close()
		if errors.Is(err, unix.ETOOMANYREFS) {
			return err
		}
		proc.Retire()
		return policy.ErrGone
	}
	child.parent = proc
	child.adopt(ch)
	return nil
}

// awaitStart waits for a fork's first word. If none comes, its parent is to blame.
func (proc *process) awaitStart(ctx context.Context) error {
	_, err := proc.await(ctx, answerTimeout)
	if err != nil {
		proc.kill()
	}
	if errors.Is(err, policy.ErrGone) {
		proc.parent.Retire()
	}
	return err
}
