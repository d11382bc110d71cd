package agent

import (
	"turbod/protocol"
	"turbod/protocol/inbox"
	"turbod/protocol/notes"
)

// relayNotes plays the run's part on this host until the process ends: it passes on what clients
// and daemons report, and holds those daemons. Without a socket, calls simply belong to no run.
func (a *agent) relayNotes() (run string, in *inbox.Inbox) {
	socket, run, err := notes.Listen()
	if err == nil {
		in, err = inbox.Serve(socket, run, inbox.Handlers{Note: func(note protocol.Note) {
			if note.Run = ""; note.Kind == protocol.NoteBlindSudo {
				a.permit.grant()
			} else {
				a.out.hold(protocol.KindNote, note, nil)
			}
		}})
	}
	if err != nil {
		return "", nil
	}
	return run, in
}
