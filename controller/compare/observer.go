package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"turbod/controller/compare/diff"
	"turbod/controller/report"
)

// A runKind is also its name on the terminal.
type runKind string

const (
	stockRun    runKind = "stock run"
	warmRun     runKind = "warm run"
	repeatedRun runKind = "stock run, again"
)

// A message comes from the observer in Ansible, which waits for the reply.
type message struct {
	Kind             string
	Text             string          // of an "error", or why to "refuse"
	Secrets          []string        // for "secrets"
	Key              string          // of a question, to "recall" or "remember"
	Answer           json.RawMessage // null if the user gave none
	Task, Path, Host string          // of a "result", or of an "unchecked" task that is about to run
	Status           string
	Result           any
	Hidden           bool
}

type reply struct {
	GoOn   bool            `json:"go_on"`
	Stock  bool            `json:"stock"`
	Answer json.RawMessage `json:"answer,omitempty"`
}

// A playback is what one run did.
type playback struct {
	diff.Run
	kind     runKind
	expected int           // results; 0 if unknown
	took     time.Duration // without the waits for the user
	counts   report.Report // of a warm run

	observed, finished bool
	lastError          string
	stopped            error
	askedAt            time.Time
}

// An observer answers the messages of every run.
type observer struct {
	ctx context.Context

	mu                     sync.Mutex // held while the user is asked, so that the whole run waits
	console                *console
	secrets                *secrets
	answers                map[string]json.RawMessage
	allowed, leftCheckMode bool
}

func newObserver(ctx context.Context, console *console, allowed bool) *observer {
	return &observer{ctx: ctx, console: console, allowed: allowed, secrets: newSecrets(), answers: map[string]json.RawMessage{}}
}

// play runs the playbook once, to its end.
func (o *observer) play(c *command, kind runKind, expected int) (*playback, error) {
	p := &playback{kind: kind, expected: expected}
	listener, err := net.Listen("unix", c.socket())
	if err != nil {
		return nil, err
	}
	ended, end := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { o.serve(ended, conn, p) })
		}
		_ = listener.Close() // so that Ansible fails, and does not wait, after any other error
	})
	var state *os.ProcessState
	began := time.Now()
	if kind == warmRun {
		state, err = c.runWarm(o.ctx, &p.counts)
	} else {
		state, err = c.runStock(o.ctx)
	}
	took := time.Since(began)
	_ = listener.Close()
	end()
	serving.Wait()
	o.console.clear()
	if err != nil {
		return nil, err
	}
	p.Exit, p.took = state.ExitCode(), p.took+took
	return p, o.trouble(p, state)
}

func (o *observer) trouble(p *playback, state *os.ProcessState) error {
	switch {
	case o.ctx.Err() != nil:
		return errors.New("interrupted")
	case p.stopped != nil:
		return p.stopped
	case !p.observed:
		return fmt.Errorf("the %s did not start under compare (%v); ansible-playbook must work, and a wrapper must pass on PYTHONPATH", p.kind, state)
	case p.finished && state.Exited():
		return nil
	case state.Success():
		return errNothingRan
	}
	said := strings.Split(p.lastError, "\n")
	for i, line := range said {
		said[i] = o.secrets.conceal(line)
	}
	return fmt.Errorf("the %s did not finish (%v)\n%s", p.kind, state, strings.Join(said, "\n"))
}

func (o *observer) serve(ended context.Context, conn net.Conn, p *playback) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ended, func() { _ = conn.Close() })()
	decoder := json.NewDecoder(conn)
	decoder.UseNumber()
	var m message
	if decoder.Decode(&m) == nil { // otherwise the sender has died, or fails for want of a reply
		o.mu.Lock()
		answer := o.handle(m, p)
		o.mu.Unlock()
		_ = json.NewEncoder(conn).Encode(answer)
	}
}

func (o *observer) handle(m message, p *playback) (r reply) {
	switch m.Kind {
	case "hello":
		p.observed, r.Stock = true, p.kind != warmRun
	case "secrets":
		o.secrets.add(m.Secrets)
	case "recall":
		if r.Answer = o.answers[m.Key]; r.Answer == nil {
			p.askedAt = time.Now()
			o.console.clear()
		}
	case "remember":
		p.took -= time.Since(p.askedAt)
		p.askedAt = time.Time{}
		if string(m.Answer) != "null" {
			o.answers[m.Key] = m.Answer
		}
	case "unchecked":
		if !o.allowed && p.stopped == nil {
			asked := time.Now()
			p.stopped = o.console.askConsent(o.ctx, o.secrets.conceal(m.Task), o.secrets.conceal(m.Path))
			p.took -= time.Since(asked)
			o.allowed = p.stopped == nil
		}
		o.leftCheckMode = true
	case "result":
		values := map[string]any{"result": normalResult(m.Result)}
		p.Results = append(p.Results, diff.Result{Host: m.Host, Task: m.Task, Path: m.Path, Status: m.Status, Values: values, Hidden: m.Hidden})
		if p.askedAt.IsZero() {
			o.console.progress(p.kind, len(p.Results), p.expected)
		}
	case "finished":
		p.finished = true
	case "error":
		p.lastError = m.Text
	case "refuse":
		p.stopped = cmp.Or(p.stopped, errors.New(m.Text))
	}
	r.GoOn = p.stopped == nil && o.ctx.Err() == nil
	return r
}
