package ops

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/reaper"
)

const (
	// killTimeout is how long a killed daemon may take to disappear.
	killTimeout = 10 * time.Second
	// unseenInterval paces the wait for a daemon in another PID namespace.
	unseenInterval = 50 * time.Millisecond
)

// Drain makes the daemon take no more calls and exit after those that run.
func (d Daemon) Drain() error {
	_, err := d.ask(protocol.KindStop, nil, protocol.Patience)
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

// Stop is Drain, and then waits for the exit. A timeout of 0 is none.
func (d Daemon) Stop(timeout time.Duration) error {
	ctx := context.Background()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if err := d.Drain(); err != nil {
		return err
	}
	if d.wait(ctx) == nil {
		return nil
	}
	return fmt.Errorf("still draining after %s; turbod inspect shows its calls, and turbod cancel or turbod kill ends them", timeout)
}

func (d Daemon) wait(ctx context.Context) error {
	err := d.Process.Wait(ctx)
	for err == nil && d.Alive() { // its pid means nothing here, but its lock does
		time.Sleep(unseenInterval)
		err = ctx.Err()
	}
	return err
}

// Reload makes the daemon drop its cached code and sessions.
func (d Daemon) Reload() error {
	_, err := d.ask(protocol.KindReload, nil, protocol.Patience)
	return err
}

// Cancel ends call id, which one of a collection's daemons must have, and returns that daemon.
func Cancel(daemons []Daemon, id uint64) (Daemon, error) {
	var owners []Daemon
	for _, d := range daemons {
		status, err := d.Inspect()
		if err != nil && !errors.Is(err, errGone) {
			return d, fmt.Errorf("%s: %w", d, err)
		}
		if slices.ContainsFunc(status.Running, func(c protocol.RunningCall) bool { return c.ID == id }) {
			owners = append(owners, d)
		}
	}
	switch len(owners) {
	case 0:
		return Daemon{}, notFound(fmt.Sprintf("no call %d is running; turbod inspect lists the calls", id))
	case 1:
		_, err := owners[0].ask(protocol.KindCancel, protocol.Cancel{ID: id}, protocol.Patience)
		return owners[0], err
	}
	return Daemon{}, fmt.Errorf("%s and %s both have a call %d; choose one with --pid", owners[0], owners[1], id)
}

// Kill ends the daemon and its workers now, and removes its files. What
// finished tasks left running is not touched.
func (d Daemon) Kill() error {
	// The record is only a file, and root must not kill whatever a user writes there.
	if _, visible := d.Process.Look(); !visible || d.Process.UID() != d.UID {
		if !d.Alive() {
			return nil
		}
		return errors.New("that pid is another process here; if the daemon runs in a container, kill it from there, or use turbod stop")
	}
	status, _ := d.ask(protocol.KindStatus, nil, listTimeout)
	pythons := d.pythons()
	if err := d.Process.KillAndWait(killTimeout); err != nil {
		return err
	}

	// The kernel has killed the workers through their lifelines, unless a module
	// closed its own. A copy that a module forked and left looks like a worker but
	// lives on, so only those that the daemon named are signalled, and the wait is short.
	for _, p := range pythons {
		if slices.ContainsFunc(status.Processes, func(named protocol.Process) bool { return named.PID == p.PID }) {
			_ = p.Kill()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	for _, p := range pythons {
		_ = p.Wait(ctx)
	}
	return d.asOwner(func() error {
		eventlog.AppendIfExists(d.Place().Log(), eventlog.ExitOf(d.Process.PID, "turbod kill was run"))
		return d.Clear()
	})
}

// pythons returns the descendants that run the script in the daemon's home.
func (d Daemon) pythons() []reaper.Process {
	return slices.DeleteFunc(d.Process.Descendants(), func(p reaper.Process) bool {
		return !slices.ContainsFunc(p.Args(), func(arg string) bool {
			return filepath.Base(filepath.Dir(filepath.Dir(arg))) == filepath.Base(d.Dir)
		})
	})
}
