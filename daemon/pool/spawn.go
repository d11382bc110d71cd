package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol"
)

// spawn starts b's interpreter.
func (p *Pool) spawn(b *base, env []string) (*process, error) {
	began := time.Now()
	proc, complaints, err := p.exec(b, env)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", b.key.python, err)
	}
	lastLine := make(chan string, 1)
	go func() { lastLine <- readComplaint(complaints) }()
	defer func() { _ = complaints.Close() }()

	hello, err := proc.await(context.Background(), warmPatience)
	if err != nil {
		err = proc.explain(err)
		_ = complaints.SetReadDeadline(time.Now().Add(time.Second))
		if line := <-lastLine; line != "" {
			err = fmt.Errorf("%w: %s", err, redact(line, env))
		}
		return nil, fmt.Errorf("start %s: %w", b.key.python, err)
	}
	if err := b.key.limits.Impose(hello.PID); err != nil {
		proc.kill()
		return nil, err
	}
	b.watch.Add(hello.paths, began)
	return proc, nil
}

// exec returns the new process, and what it writes to stdout and stderr. Those
// are pipes now because Python sets up its streams for what it finds at its start.
func (p *Pool) exec(b *base, env []string) (*process, *os.File, error) {
	ch, theirs, err := newChannel()
	if err != nil {
		return nil, nil, err
	}
	defer closeAll(theirs...)
	complaints, output, err := outputPipe()
	if err != nil {
		ch.close()
		return nil, nil, err
	}
	defer closeAll(output)
	var input [2]int
	if err = unix.Pipe2(input[:], unix.O_CLOEXEC); err == nil {
		defer closeAll(input[:]...)
		stable, _ := splitEnv(env)
		attr := &syscall.ProcAttr{
			Dir: cmp.Or(b.key.cwd, "/"),
			// A wrapper that leads back to the client must loop here as it would cold, and be found out.
			Env:   append(stable, "TURBO_PYTHON="+b.key.python),
			Files: []uintptr{uintptr(input[0]), uintptr(output), uintptr(output), uintptr(theirs[0]), uintptr(theirs[1])},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		}
		child, startErr := p.children.Start(func() (int, error) {
			return syscall.ForkExec(b.key.python, append([]string{b.key.python, p.script}, strings.Fields(b.key.ignored)...), attr)
		})
		if err = startErr; err == nil {
			return p.adopt(b, ch, child, protocol.RoleBase, ""), complaints, nil
		}
	}
	ch.close()
	_ = complaints.Close()
	return nil, nil, err
}

// explain says why a zygote failed to start or warm up. Only a kill from
// outside stays errGone: anything else would happen again, and is remembered.
func (proc *process) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("not ready after %s", warmPatience)
	}
	child := proc.tracked()
	if !errors.Is(err, errGone) || child == nil {
		proc.kill()
		return err
	}
	switch status, known := child.Wait(); {
	case !known || status.Signal() == unix.SIGKILL || status.Signal() == unix.SIGTERM:
		return err
	case status.Signaled():
		return fmt.Errorf("it died of %s", unix.SignalName(status.Signal()))
	default:
		return fmt.Errorf("it exited with status %d", status.ExitStatus())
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

// redact replaces the environment's values in text with their names.
func redact(text string, env []string) string {
	type secret struct{ name, value string }
	var secrets []secret
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		for _, part := range append(strings.Split(value, ":"), value) {
			if len(part) >= 4 { // shorter ones would match ordinary words
				secrets = append(secrets, secret{name, part})
			}
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.value, "$"+s.name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
