package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"turbod/ops"
	"turbod/protocol"
)

// shownEvents is how many events inspect prints as text.
const shownEvents = 15

func inspectCommand() *cobra.Command {
	var flags opsFlags
	cmd := &cobra.Command{
		Use:   "inspect NS.NAME",
		Short: "Show a daemon's calls, Python processes and counters",
		Long: `Show why a daemon is still there and what it holds: its running calls, its Python
processes, counts and latency by module, and its latest events with their reasons.

If old daemons still drain beside a new one, all are shown. --json prints one
object, for the newest or for the one that --pid names.`,
		Example: `  turbod inspect kubernetes.core
  turbod inspect amazon.aws --json | jq .running`,
		Args:              oneCollection,
		ValidArgsFunction: firstOnly(flags.completeRunning),
		RunE: func(_ *cobra.Command, args []string) error {
			daemons, err := flags.daemons(args...)
			if err != nil {
				return err
			}
			if flags.asJSON {
				daemons = daemons[len(daemons)-1:]
			}
			var failures []error
			for i, d := range daemons {
				status, err := d.Inspect()
				failures = append(failures, about(d, err))
				if !errors.Is(err, ops.ErrNotFound) {
					failures = append(failures, show(flags.asJSON, status, strings.Repeat("\n", min(i, 1))+describe(status)))
				}
			}
			return errors.Join(failures...)
		},
	}
	flags.add(cmd)
	flags.addPID(cmd)
	return cmd
}

func describe(s protocol.Status) string {
	var text strings.Builder
	var head table
	head.add("Collection:", s.Collection)
	head.add("PID:", s.PID)
	head.add("State:", s.State+": "+whyAlive(s.Summary))
	head.add("Uptime:", span(s.Uptime))
	head.add("TTL:", span(s.TTL))
	if len(s.HeldBy) > 0 {
		head.add("Held by:", "the Ansible run with pid "+heldBy(s.Summary)+"; the TTL counts from its end")
	}
	if s.Activated {
		s.Socket += " (held by systemd)"
	}
	head.add("Socket:", s.Socket)
	head.add("Build:", s.Build)
	head.add("Memory:", size(s.RSS))
	head.add("PSS:", size(s.PSS))
	if s.State != protocol.StateUnresponsive {
		head.add("Totals:", fmt.Sprintf("calls %d, warm-ups %d, crashes %d, declines %d", s.Calls, s.Warmups, s.Crashes, s.Declines))
	}
	text.WriteString(head.String())

	section(&text, "Running calls", s.Running, []any{"ID", "MODULE", "PHASE", "TIME", "CLIENT", "WORKER"}, func(c protocol.RunningCall) []any {
		worker := ""
		if c.WorkerPID != 0 {
			worker = fmt.Sprint(c.WorkerPID)
		}
		return []any{c.ID, c.Module, c.Phase, span(c.Seconds), c.ClientPID, worker}
	})
	section(&text, "Python processes", s.Processes, []any{"PID", "ROLE", "AGE", "CALLS", "MEMORY", "PSS", "LOGINS", "MODULE", "INTERPRETER"}, func(p protocol.Process) []any {
		return []any{p.PID, p.Role, span(p.Age), p.Calls, size(p.RSS), size(p.PSS), logins(p), p.Module, p.Python}
	})
	section(&text, "Modules", s.Modules, []any{"MODULE", "CALLS", "FAILED", "MEAN", "MAX"}, func(m protocol.ModuleStats) []any {
		return []any{m.Module, m.Calls, m.Failed, span(m.Mean), span(m.Max)}
	})
	section(&text, "Latest events", latest(s.Events), []any{"TIME", "EVENT", "MODULE", "REASON"}, func(e protocol.Event) []any {
		return []any{e.Time, e.Kind, e.Module, e.Reason}
	})
	return text.String()
}

func logins(p protocol.Process) string {
	if p.Logins+p.LoginsReused == 0 {
		return ""
	}
	return fmt.Sprintf("%d made, %d reused", p.Logins, p.LoginsReused)
}

func whyAlive(s protocol.Summary) string {
	switch s.State {
	case protocol.StateIdle:
		return "exits in " + span(s.ExitsIn) + " unless a call comes"
	case protocol.StateBusy:
		return "exits " + span(s.ExitsIn) + " after its calls end"
	case protocol.StateDraining:
		return "exits when its calls end"
	}
	return "it cannot exit by itself"
}

// latest picks the events to show. Warm-ups give way first, since a play of
// many modules would otherwise hide a crash.
func latest(events []protocol.Event) []protocol.Event {
	for events = slices.Clone(events); len(events) > shownEvents; {
		i := max(slices.IndexFunc(events, func(e protocol.Event) bool { return e.Kind == protocol.EventWarmup }), 0)
		events = slices.Delete(events, i, i+1)
	}
	return events
}

func section[T any](to *strings.Builder, title string, items []T, heads []any, row func(T) []any) {
	if len(items) == 0 {
		return
	}
	t := table{indent: "  "}
	t.add(heads...)
	for _, item := range items {
		t.add(row(item)...)
	}
	to.WriteString("\n" + title + ":\n" + t.String())
}
