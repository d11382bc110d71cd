package controller

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"turbod/controller/report"
	"turbod/protocol"
	"turbod/protocol/inbox"
	"turbod/protocol/notes"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

// helperTimeout is how long the wrapper waits for the helpers of controllers that were killed.
const helperTimeout = time.Second

// A reporter counts the notes of a run, passes them to the run that encloses it,
// and at the end prints the summary and writes the report, if either is wanted.
type reporter struct {
	counts        report.Counter
	summary       bool
	file          string        // empty for none
	upstream      *notes.Sender // nil for none
	upstreamReads bool          // it wants the counts, and not only to hear of controllers
	inbox         *inbox.Inbox  // nil until listen
}

// newReporter fails now, and not after the run, for a report that cannot be written.
func newReporter(set settings.Run, outer Handover) (r *reporter, err error) {
	r = &reporter{summary: *cmp.Or(set.Summary, new(system.IsTerminal(os.Stderr)))}
	r.upstream, _ = notes.Dial(outer.ReportTo) // it may have ended, as after "ansible-runner start"
	r.upstreamReads = r.upstream != nil && !outer.Unread
	if set.Report != "" {
		if r.file, err = report.CheckFile(set.Report); err != nil {
			err = fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return r, err
}

// isRead reports whether anyone will read the counts.
func (r *reporter) isRead() bool { return r.summary || r.file != "" || r.upstreamReads }

// listen makes the wrapper's own run, to which helpers report. It returns "" if nobody will read
// the counts, and nobody must know whether the hook was loaded.
func (r *reporter) listen(needsHook bool) (string, error) {
	if !r.isRead() && !needsHook && r.upstream == nil {
		return "", nil
	}
	socket, run, err := notes.Listen()
	if err == nil {
		r.inbox, err = inbox.Serve(socket, run, inbox.Handlers{Note: r.add})
	}
	return run, err
}

// abandon is for a run that may not reach finish.
func (r *reporter) abandon() {
	if r.inbox != nil {
		r.inbox.Close()
	}
}

func (r *reporter) add(note protocol.Note) {
	r.counts.Add(note)
	ofController := note.Kind == protocol.NoteController || note.Kind == protocol.NoteEnded
	if r.upstreamReads || (r.upstream != nil && ofController) {
		r.upstream.Relay(note)
	}
}

func (r *reporter) finish() error {
	if r.inbox != nil {
		r.counts.AwaitControllers(helperTimeout)
		r.inbox.Close()
		r.inbox = nil
	}
	result := r.counts.Report()
	if r.summary {
		for _, line := range result.Summary() {
			say("%s", line)
		}
	}
	if r.file == "" {
		return nil
	}
	if err := result.Write(r.file); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}
