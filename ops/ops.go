// Package ops is what "turbod list", "stop", "logs" and their like do: it finds daemons by their
// homes (package home), asks them over their ops sockets, ends them, and reads their logs. A daemon
// uses it too, to stop others that are in a task's way.
//
// Nothing here starts a daemon or moves its deadline.
package ops

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"turbod/ops/home"
	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/rundir"
	"turbod/reaper"
)

// listTimeout is the silence after which a list shows a daemon as unresponsive.
// Requests that fail on silence wait longer, for protocol.Patience.
const listTimeout = time.Second

var (
	// ErrNotFound matches every error that says that the thing named does not exist.
	ErrNotFound = errors.New("not found")
	// ErrUnresponsive means that a daemon lives but does not answer.
	ErrUnresponsive = errors.New("it does not answer")

	errGone = notFound("it has exited")
)

type notFound string

func (e notFound) Error() string      { return string(e) }
func (notFound) Is(target error) bool { return target == ErrNotFound }

// A Daemon is one live daemon.
type Daemon struct {
	*home.Home
	UID int
}

func (d Daemon) String() string { return fmt.Sprintf("%s (pid %d)", d.Collection, d.Process.PID) }

// ask sends one request and returns the daemon's status after it.
func (d Daemon) ask(kind protocol.Kind, body any, timeout time.Duration) (status protocol.Status, err error) {
	if p, visible := d.Process.Look(); visible && p.Stopped {
		return status, fmt.Errorf("%w: a signal has stopped it", ErrUnresponsive)
	}
	frame, err := d.exchange(kind, body, time.Now().Add(timeout))
	switch {
	case err == nil:
	case errors.Is(err, os.ErrDeadlineExceeded) && d.Alive():
		return status, fmt.Errorf("%w after %s", ErrUnresponsive, timeout)
	case rundir.Absent(err) || !d.Alive() || !home.Bound(d.OpsSocket()): // in its first and last moments it has a record, but no ops socket
		return status, errGone
	default:
		return status, fmt.Errorf("%w: %w", ErrUnresponsive, err)
	}
	if frame.Kind == protocol.KindDecline {
		var decline protocol.Decline
		if err := frame.Decode(&decline); err != nil {
			return status, err
		}
		return status, errors.New(decline.Reason)
	}
	err = frame.Decode(&status)
	return printable(status), err
}

func (d Daemon) exchange(kind protocol.Kind, body any, deadline time.Time) (protocol.Frame, error) {
	socket, err := rundir.Connect(d.OpsSocket(), d.UID, time.Until(deadline))
	if err != nil {
		return protocol.Frame{}, err
	}
	defer func() { _ = socket.Close() }()
	_ = socket.SetDeadline(deadline)
	conn := protocol.NewConn(socket)
	if err := conn.Write(kind, body, nil); err != nil {
		return protocol.Frame{}, err
	}
	return conn.Read()
}

// Inspect returns the daemon's status. With ErrUnresponsive comes what can be
// known without its help.
func (d Daemon) Inspect() (protocol.Status, error) { return d.inspect(protocol.Patience) }

func (d Daemon) inspect(timeout time.Duration) (protocol.Status, error) {
	status, err := d.ask(protocol.KindStatus, nil, timeout)
	if err == nil || errors.Is(err, errGone) {
		return status, err
	}
	status = protocol.Status{Summary: d.Summary(d.UID)}
	status.State = protocol.StateUnresponsive
	if _, visible := d.Process.Look(); visible {
		status.RSS, status.PSS = reaper.RSS(d.Process.PID), reaper.PSS(d.Process.PID)
		for _, p := range d.pythons() {
			status.RSS += reaper.RSS(p.PID)
			status.PSS += reaper.PSS(p.PID)
		}
	}
	return printable(status), err
}

// List asks all daemons at once, and leaves out those that have ended meanwhile.
func List(daemons []Daemon) []protocol.Summary {
	list := Each(daemons, func(d Daemon) protocol.Summary {
		status, _ := d.inspect(listTimeout)
		return status.Summary
	})
	return slices.DeleteFunc(list, func(s protocol.Summary) bool { return s.State == "" })
}

// Each runs do for all daemons at once, so that a silent one delays no other.
func Each[T any](daemons []Daemon, do func(Daemon) T) []T {
	results := make([]T, len(daemons))
	var all sync.WaitGroup
	for i, d := range daemons {
		all.Go(func() { results[i] = do(d) })
	}
	all.Wait()
	return results
}

// printable makes a status safe to show, as text or as JSON, whoever wrote it.
func printable(s protocol.Status) protocol.Status {
	clean(&s.Collection, &s.State, &s.Socket, &s.Build)
	s.Processes = cleanAll(s.Processes, func(p *protocol.Process) { clean(&p.Role, &p.Python, &p.Module) })
	s.Running = cleanAll(s.Running, func(c *protocol.RunningCall) { clean(&c.Module, &c.Phase) })
	s.Modules = cleanAll(s.Modules, func(m *protocol.ModuleStats) { clean(&m.Module) })
	s.Events = cleanAll(s.Events, eventlog.MakePrintable)
	return s
}

// cleanAll never returns nil, which JSON would show as null.
func cleanAll[T any](items []T, cleanOne func(*T)) []T {
	for i := range items {
		cleanOne(&items[i])
	}
	return append([]T{}, items...)
}

func clean(texts ...*string) {
	for _, text := range texts {
		*text = eventlog.Printable(*text)
	}
}
