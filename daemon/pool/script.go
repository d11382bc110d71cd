package pool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"turbod/daemon/caller"
	"turbod/daemon/pool/policy"
	"turbod/daemon/python"
	"turbod/protocol"
	"turbod/protocol/inherit"
	"turbod/protocol/settings"
)

const (
	maxScriptOutput = 1 << 20
	lowestPriority  = 19
)

// A script is one run of an interpreter that is not Python itself, such as a
// pyenv shim. What it reads cannot be seen, so it runs for every call, as it
// would cold. It is given a probe in the module's place, and the call gets a
// worker of whichever Python that turns out to start, in the surroundings that it left.
type script struct {
	*process
	printed [2]cappedBuffer // before Python started, to stdout and stderr
}

// A scriptFailure keeps a script that fails from being run twice for each call, here and then cold.
type scriptFailure struct {
	python string
	*policy.Surroundings
	at  time.Time
	err error
}

// runScript makes j what Python would find.
func (p *Pool) runScript(ctx context.Context, j *job) error {
	before := j.surroundings()
	if last := p.scriptFailure.Load(); last != nil && last.python == j.Python && last.Like(before) && time.Since(last.at) < policy.FailureAge {
		return last.err
	}
	s := &script{process: p.newProcess(j, "", "")}
	err := s.run(ctx, j)
	if err == nil {
		j.script = s
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = protocol.Coded(protocol.CodePythonStart, fmt.Errorf("start %s: %w", j.Python, err))
	if !errors.Is(err, policy.ErrGone) {
		p.scriptFailure.Store(&scriptFailure{j.Python, before, time.Now(), err})
	}
	return err
}

func (s *script) run(ctx context.Context, j *job) error {
	probe := python.Probe(s.pool.script)
	// A script that leads back to the client must loop here as it would cold, and be found out.
	const variable = "TURBO_PYTHON"
	without := func(env []string) []string {
		return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	}
	inherited, err := limitsOfChildren()
	if err != nil {
		return err
	}
	outputs, err := s.exec(j, j.Python, []string{j.Python, probe}, append(without(j.env), variable+"="+j.Python))
	if err != nil {
		return err
	}
	out, errOut := relay(outputs[0], &s.printed[0]), relay(outputs[1], &s.printed[1])
	hello, err := s.await(ctx, 0)
	if err == nil {
		err = j.readProbe(hello.PID, probe)
	}
	if err == nil {
		j.state.Limits = afterScript(j.Caller.Limits, inherited, j.state.Limits)
	}
	if err != nil {
		err = s.explain(err)
	}
	out.flush()
	errOut.flush()
	if err != nil {
		if line := readComplaint(bytes.NewReader(s.printed[1].bytes())); line != "" {
			err = fmt.Errorf("%w: %s", err, redact(line, j.Env))
		}
		return err
	}
	if j.env = without(j.env); settings.Lookup(j.Env, variable) != "" {
		j.env = append(j.env, variable+"="+settings.Lookup(j.Env, variable))
	}
	return nil
}

// readProbe asks the kernel how process pid was started.
func (j *job) readProbe(pid int, probe string) error {
	dir := "/proc/" + strconv.Itoa(pid)
	line, _ := os.ReadFile(dir + "/cmdline")
	args, isProbe := strings.CutSuffix(string(line), "\x00"+probe+"\x00")
	if !isProbe {
		return errors.New("it does not run Python here with the module as its last argument")
	}
	program, err := os.Readlink(dir + "/exe")
	if err != nil {
		return err
	}
	env, err := os.ReadFile(dir + "/environ")
	if err != nil {
		return err
	}
	state, err := caller.Inspect(pid, "", &j.Caller.Umask)
	if err != nil {
		return err
	}
	if differences := state.Privileges.Differences(j.Caller.Privileges); len(differences) > 0 {
		state.Close()
		return fmt.Errorf("it changes Python's %s", strings.Join(differences, ", "))
	}
	if state.OOMScore == inherit.Look(0).File("oom_score_adj") { // the script left ours alone
		state.OOMScore = j.Caller.OOMScore
	}
	j.interpreter.program, j.interpreter.args = program, args
	j.env, j.state = validEntries(strings.Split(string(env), "\x00")), state
	return nil
}

// limitsOfChildren returns the limits with which the daemon's children start.
func limitsOfChildren() (caller.Limits, error) {
	// Until this limit has been set once, Go gives its children another than its own.
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files)
	}
	self, err := caller.Inspect(os.Getpid(), "/", new(0))
	if err != nil {
		return caller.Limits{}, err
	}
	self.Close()
	return self.Limits, nil
}

// afterScript makes to the caller's limits the changes that a script made to those that it inherited.
func afterScript(callers, inherited, left caller.Limits) caller.Limits {
	for i, limit := range left.Resources {
		if limit.Cur != inherited.Resources[i].Cur {
			callers.Resources[i].Cur = limit.Cur
		}
		if limit.Max != inherited.Resources[i].Max {
			callers.Resources[i].Max = limit.Max
		}
	}
	if left.CPUs != inherited.CPUs {
		callers.CPUs = left.CPUs
	}
	callers.Nice = min(callers.Nice+left.Nice-inherited.Nice, lowestPriority)
	return callers
}

// release lets the probe end, and with it a script that waits for its Python.
func (s *script) release() { s.Retire() }

// A cappedBuffer keeps the start of what is written to it.
type cappedBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p[:min(len(p), maxScriptOutput-len(b.text))]...)
	return len(p), nil
}

func (b *cappedBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text
}
