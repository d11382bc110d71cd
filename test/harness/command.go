package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// commandLimit ends a hung command while the test can still say which one it was.
const commandLimit = 15 * time.Minute

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Exit           int            // As a shell reports it: 128+N after signal N.
	Signal         syscall.Signal // The signal that ended it, or 0.

	sandbox string
}

func (o Output) String() string {
	return fmt.Sprintf("exit status %d\nstdout: %s\nstderr: %s", o.Exit, clip(o.Stdout, 8000), clip(o.Stderr, 8000))
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:limit/4] + " … " + text[len(text)-limit*3/4:]
}

// JSON returns a module's result: the first object that starts a line of its standard output.
func (o Output) JSON(t T) map[string]any {
	t.Helper()
	_, result, _ := splitResult(o.Stdout)
	if result == nil {
		t.Fatalf("no JSON result in: %v", o)
	}
	return result
}

func splitResult(stdout string) (before string, result map[string]any, after string) {
	start := strings.Index("\n"+stdout, "\n{")
	if start < 0 {
		return stdout, nil, ""
	}
	decoder := json.NewDecoder(strings.NewReader(stdout[start:]))
	if decoder.Decode(&result) != nil {
		return stdout, nil, ""
	}
	return stdout[:start], result, stdout[start+int(decoder.InputOffset()):]
}

// Command prepares a command in Work, with the sandbox's environment and /dev/null as its input.
func (s *Sandbox) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.Work, s.Environ()
	return cmd
}

// Process is a running command.
type Process struct {
	PID int

	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
	output         Output
}

// Run is Start and then Wait.
func (s *Sandbox) Run(cmd *exec.Cmd) Output {
	s.t.Helper()
	return s.Start(cmd).Wait()
}

// Start starts cmd, and captures the output streams that it has not set. The test fails if
// something that cmd left behind holds them open. If it outlasts the test it is killed.
func (s *Sandbox) Start(cmd *exec.Cmd) *Process {
	s.t.Helper()
	return s.start(cmd, func() {})
}

func (s *Sandbox) start(cmd *exec.Cmd, ended func()) *Process {
	s.t.Helper()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = waitTimeout
	must(s.t, cmd.Start())
	p.PID = cmd.Process.Pid
	s.running.Store(p, nil)
	go func() {
		defer close(p.done)
		defer s.running.Delete(p)
		defer ended()
		watchdog := time.AfterFunc(commandLimit, func() { p.Signal(syscall.SIGKILL) })
		err := cmd.Wait()
		p.output = Output{Stdout: p.Stdout(), Stderr: p.Stderr(), Exit: cmd.ProcessState.ExitCode(), sandbox: s.Dir}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			p.output.Signal, p.output.Exit = status.Signal(), 128+int(status.Signal())
		}
		if !watchdog.Stop() {
			s.t.Errorf("%v hung for %v\n%v", cmd, commandLimit, p.output)
		} else if errors.Is(err, exec.ErrWaitDelay) {
			s.t.Errorf("%v ended, but something still holds its output open: %v", cmd, s.Processes())
		}
	}()
	return p
}

// Wait waits for the command to end and for its output to close.
func (p *Process) Wait() Output {
	<-p.done
	return p.output
}

// Done is closed when Wait would return at once.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal signals the command, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stdout returns what the command has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is like Stdout.
func (p *Process) Stderr() string { return p.stderr.String() }

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// writeFile keeps other goroutines from forking meanwhile: a child that briefly inherited the
// descriptor would make running the file fail with ETXTBSY.
func writeFile(path, content string, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), mode)
}
