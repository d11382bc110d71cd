package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"turbod/protocol"
	"turbod/reaper"
)

// callsWorkload is a real ping payload without Ansible, whose noise would hide these figures.
const callsWorkload = "calls"

// The cells of callsWorkload.
var (
	youngDaemon    = cell{callsWorkload, "young"}
	agedDaemon     = cell{callsWorkload, "aged"}
	youngViaClient = cell{callsWorkload, "young, client"}
	agedViaClient  = cell{callsWorkload, "aged, client"}
	clientAlone    = cell{callsWorkload, "client alone"}
)

// The metrics of callsWorkload that have no table of their own.
const (
	idleMiB      metric = "idle_mib"
	idlePercent  metric = "idle_percent"
	earlierCalls metric = "earlier_calls"
)

const (
	// The calls that are compared come in batches, whose medians show the spread.
	batches, batchSize = 5, 20
	// callGap stands for Ansible's work between tasks, in which a daemon finishes tidying up.
	callGap    = 30 * time.Millisecond
	idleSettle = time.Second
	idleWindow = 3 * time.Second
)

func init() {
	register(workload{name: callsWorkload, env: "new", measure: measureCalls})
	young := figure{youngDaemon, taskMillis}
	expect(
		// It has no target: most of it is the start and exit of any Go program.
		target{"Time that the client adds to a warm call", []figure{{youngViaClient, taskMillis}, young}, difference, " ms", goal{}},
		target{"Time per call in a daemon that has served ten times as many", []figure{{agedDaemon, taskMillis}, young}, ratio, "×", atMost(1.1)},
		target{"Idle daemon without its Python: resident memory", []figure{{agedDaemon, idleMiB}}, itself, " MiB", below(20)},
		target{"Idle daemon without its Python: share of one core", []figure{{agedDaemon, idlePercent}}, itself, "%", below(0.1)},
	)
}

// A caller sends one payload to its site's daemon.
type caller struct {
	*site
	payload []byte
	daemon  protocol.Summary
}

// measureCalls ages two daemons, one ten times as much as the other, and then calls them in
// turn. Comparing one daemon's early and late calls would measure the machine's drift too.
func measureCalls(ctx context.Context, opts options, dir string, found *results) (err error) {
	found.add(agedDaemon, earlierCalls, float64(opts.calls))
	found.add(youngDaemon, earlierCalls, float64(opts.calls/10))
	var payload []byte
	var callers []caller
	processes := newTree()
	defer func() { err = errors.Join(err, processes.kill()) }()
	for _, age := range []int{opts.calls, opts.calls / 10} {
		s, err := newSite(opts, "new", filepath.Join(dir, fmt.Sprint("calls-", age)))
		if err != nil {
			return err
		}
		if payload == nil {
			if payload, err = capturePing(ctx, s); err != nil {
				return err
			}
		}
		s.environ = append(s.environ, "TURBO_PYTHON="+s.python(), "TURBO_TTL=10m")
		c := caller{site: s, payload: payload}
		progress("%-18s a daemon serves %d calls", callsWorkload, age)
		if err := c.age(ctx, age); err != nil {
			return err
		}
		callers = append(callers, c)
	}
	aged, young := callers[0], callers[1]

	// The daemons alternate, so that each has the same time to prepare its next worker.
	ways := []struct {
		cell
		call func(context.Context) error
	}{
		{youngDaemon, young.direct}, {agedDaemon, aged.direct},
		{youngViaClient, young.throughClient}, {agedViaClient, aged.throughClient},
		{clientAlone, young.startClient},
	}
	for range batches {
		millis := make([][]float64, len(ways))
		for range batchSize {
			for i, way := range ways {
				time.Sleep(callGap)
				began := time.Now()
				if err := way.call(ctx); err != nil {
					return err
				}
				millis[i] = append(millis[i], time.Since(began).Seconds()*1000)
			}
		}
		for i, way := range ways {
			found.add(way.cell, taskMillis, median(millis[i]))
		}
	}
	return aged.measureIdle(ctx, found)
}

// capturePing has Ansible build the payload, for an interpreter that only saves it.
func capturePing(ctx context.Context, s *site) ([]byte, error) {
	if err := os.WriteFile(s.path("capture"), []byte("#!/bin/sh\ncat >payload && echo {}\n"), 0o700); err != nil {
		return nil, err
	}
	cmd := s.command(ctx, filepath.Join(s.venv, "bin/ansible"), "localhost", "-m", "ping", "-e", "ansible_python_interpreter="+s.path("capture"))
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build a ping payload: %w\n%s", err, out)
	}
	return os.ReadFile(s.path("payload"))
}

// age starts the daemon and has it serve this many calls.
func (c *caller) age(ctx context.Context, calls int) error {
	if err := c.throughClient(ctx); err != nil {
		return err
	}
	daemons, err := c.daemons(ctx)
	if err != nil || len(daemons) != 1 {
		return errors.Join(err, fmt.Errorf("want one daemon, got %+v", daemons))
	}
	c.daemon = daemons[0]
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for i := 1; i < calls && ctx.Err() == nil; i++ {
		group.Go(func() error { return c.direct(ctx) })
	}
	return group.Wait()
}

func (c caller) throughClient(ctx context.Context) error {
	cmd := c.command(ctx, c.opts.client())
	cmd.Stdin = bytes.NewReader(c.payload)
	out, err := cmd.Output()
	return errors.Join(err, checkPong(out))
}

// startClient has the client give up at once, which leaves the cost of any Go process.
func (c caller) startClient(ctx context.Context) error {
	cmd := c.command(ctx, c.opts.client(), "--version")
	cmd.Env = append(cmd.Env, "TURBO_PYTHON=/nonexistent")
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 127 {
		return fmt.Errorf("want the client to find no Python, got %w", err)
	}
	return nil
}

// direct makes the call that the client would make.
func (c caller) direct(ctx context.Context) error {
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	defer stdout.Close()
	call := protocol.Call{Build: c.daemon.Build, Python: c.python(), Env: c.environ, Cwd: c.dir}
	socket, err := net.Dial("unix", c.daemon.Socket)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn := protocol.NewConn(socket)
	for err = conn.Write(protocol.KindCall, call, c.payload); err == nil; {
		var frame protocol.Frame
		frame, err = conn.Read()
		switch frame.Kind {
		case protocol.KindOffer:
			err = conn.WriteFiles(protocol.KindCommit, protocol.Commit{}, []int{0, int(stdout.Fd()), 2})
			_ = stdout.Close()
		case protocol.KindDecline:
			var decline protocol.Decline
			_ = frame.Decode(&decline)
			return errors.New("the daemon declined: " + decline.Reason)
		case protocol.KindExit:
			out, err := io.ReadAll(output)
			return errors.Join(err, checkPong(out))
		}
	}
	return err
}

func checkPong(out []byte) error {
	if !bytes.Contains(out, []byte(`"pong"`)) {
		return fmt.Errorf("ping answered %q", out)
	}
	return nil
}

// measureIdle looks at the daemon's own process, without its Python.
func (c caller) measureIdle(ctx context.Context, found *results) error {
	daemons, err := c.daemons(ctx)
	if err != nil {
		return err
	}
	if len(daemons) != 1 || daemons[0].Calls < uint64(c.opts.calls) {
		return fmt.Errorf("want one daemon that served all %d calls, got %+v", c.opts.calls, daemons)
	}
	pid := daemons[0].PID
	time.Sleep(idleSettle)
	before, errBefore := cpuTime(pid)
	time.Sleep(idleWindow)
	after, errAfter := cpuTime(pid)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return fmt.Errorf("read the daemon's CPU time: %w", err)
	}
	found.add(agedDaemon, idlePercent, 100*(after-before).Seconds()/idleWindow.Seconds())
	found.add(agedDaemon, idleMiB, mebibytes(reaper.RSS(pid)))
	return nil
}
