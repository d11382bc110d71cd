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
	"time"

	"turbod/daemon/caller"
	"turbod/daemon/pool/policy"
	"turbod/daemon/python"
	"turbod/protocol"
	"turbod/protocol/settings"
)

const maxScriptOutput = 1 << 20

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
	outputs, err := s.exec(j, j.Python, []string{j.Python, probe}, append(without(j.env), variable+"="+j.Python))
	if err != nil {
		return err
	}
	out, errOut := relay(outputs[0], &s.printed[0]), relay(outputs[1], &s.printed[1])
	var hello reply
	if err = protocol.Coded(protocol.CodeCallerLimits, j.Caller.Limits.Impose(s.child.PID)); err == nil {
		hello, err = s.await(ctx, 0)
	}
	if err == nil {
		err = j.readProbe(hello.PID, probe)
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
	state, err := caller.Inspect(pid, "")
	if err != nil {
		return err
	}
	if differences := state.Identity.Differences(j.Caller.Identity); len(differences) > 0 {
		state.Close()
		return fmt.Errorf("it changes Python's %s", strings.Join(differences, ", "))
	}
	j.interpreter.program, j.interpreter.args = program, args
	j.env, j.state = validEntries(strings.Split(string(env), "\x00")), state
	return nil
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
