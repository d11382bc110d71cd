package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// show prints a command's result: as JSON if that was asked for, and otherwise its text.
func show(asJSON bool, result any, text string) error {
	if !asJSON {
		_, err := fmt.Print(text)
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// A table aligns rows. No cell can break out of its column or its line.
type table struct {
	indent string
	rows   [][]any
}

func (t *table) add(cells ...any) { t.rows = append(t.rows, cells) }

func (t *table) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = eventlog.Printable(fmt.Sprint(cell)); cells[i] == "" {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(w, t.indent+strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

// span shows a length of time to two or three figures.
func span(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	switch whole := int(d.Round(time.Second).Seconds()); {
	case d < time.Second:
		return d.String()
	case whole < 10:
		return d.Round(100 * time.Millisecond).String()
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	default:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	}
}

func size(bytes uint64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1fGiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.0fMiB", float64(bytes)/(1<<20))
}

// exitsIn shows the time to exit, whose clock stands still while calls hold the daemon.
func exitsIn(s protocol.Summary) string {
	if s.Active+s.Queued > 0 {
		return "calls+" + span(s.ExitsIn)
	}
	return span(s.ExitsIn)
}

// heldBy shows the pids of the runs that hold a daemon.
func heldBy(s protocol.Summary) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(s.HeldBy), "[]"), " ", ",")
}

// eventLine shows an event that ops has made printable.
func eventLine(e protocol.Event) string {
	text := e.Reason
	if e.Module != "" {
		text = e.Module + ": " + text
	}
	return fmt.Sprintf("%s  %-7d  %-8s  %s", e.Time, e.PID, e.Kind, text)
}

// collectionEventLine also names the collection, unless that is empty or the module's name does.
func collectionEventLine(collection string, e protocol.Event) string {
	if collection != "" && !strings.HasPrefix(e.Module, collection+".") {
		e.Module = strings.TrimSpace(collection + " " + e.Module)
	}
	return eventLine(e)
}
