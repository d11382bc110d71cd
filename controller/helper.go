package controller

import (
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"turbod/controller/report"
	"turbod/link"
	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/inbox"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

// ServeHelper is the helper of one Ansible controller, which has made socket for it. It
// returns when the controller's pipe ends, and its tasks have no command left on a link.
// The daemons that the run uses connect to socket, and stay for as long as that connection does.
func ServeHelper(socket *os.File, controller io.Reader) error {
	dial.HideDescriptors()
	// A signal to the whole job ends the controller, and so us, after the report.
	catchSignals(unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE)

	handover := readHandover()
	set, _ := runSettings(Flags{}, handover) // the hook reports a mistake
	reporter, err := newReporter(set, handover)
	if err != nil {
		say("%v", err) // the run is worth more than its report
	}
	reporter.add(protocol.Note{Kind: protocol.NoteController})
	var timeline report.Timeline
	take := func(note protocol.Note) {
		if !timeline.Take(note) {
			reporter.add(note)
		}
	}
	links := newLinks(take)
	warming := startWarming(sendByClient)
	other := func(socket *net.UnixConn, first protocol.Frame) {
		if first.Kind != protocol.KindWarmUp {
			links.Serve(socket, first)
		} else if w := (warmUp{payload: first.Data}); first.Decode(&w.WarmUp) == nil {
			warming.add(w)
		}
	}
	in, err := inbox.Serve(socket, handover.Run, inbox.Handlers{Note: take, Other: other})
	if err != nil {
		return err
	}

	_, _ = io.Copy(io.Discard, controller)
	warming.close()
	finish := sync.OnceValue(func() error {
		if times, measured := timeline.Finish(); measured {
			reporter.add(times)
		}
		reporter.add(protocol.Note{Kind: protocol.NoteEnded})
		return reporter.finish()
	})
	links.Close(func() {
		_ = finish()
		releaseOutput()
	})
	in.Close()
	return finish()
}

// releaseOutput lets whoever reads the run's output see its end.
func releaseOutput() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_, _ = unix.Dup2(int(null.Fd()), 1), unix.Dup2(int(null.Fd()), 2)
		_ = null.Close()
	}
}

// newLinks returns a helper's links to remote hosts, which cost nothing until a task asks for one.
// One closes when it has been idle for the TTL, if that was set.
func newLinks(note func(protocol.Note)) *link.Manager {
	config := link.Config{Controller: os.Getppid(), Note: note}
	config.Turbod, _ = system.Executable() // without these, each host is told why it has no agent
	config.Client, _ = dial.FindClient()
	set, _ := settings.Parse(os.Environ()) // the tasks report a mistake
	config.IdleTimeout = set.TTLOr(link.DefaultIdleTimeout)
	config.RuntimeDir, _ = rundir.Locate(set.RuntimeDir)
	return link.NewManager(config)
}
