// Package systemd is what a daemon takes from its service manager, and tells it.
// Outside systemd it does nothing. Modules never see its variables, because a
// worker's environment comes from the caller alone.
package systemd

import (
	"fmt"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	sd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/journal"

	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// Socket returns the socket that systemd passed, or nil. It may come with an error.
func Socket() (*os.File, error) {
	switch files := activation.Files(true); len(files) {
	case 0:
		return nil, nil
	case 1:
		return files[0], nil
	default:
		return files[0], fmt.Errorf("systemd passed %d sockets; the socket unit must have one ListenStream", len(files))
	}
}

// Ready says that the daemon accepts connections.
func Ready(status string) { notify(sd.SdNotifyReady, status) }

// Status changes only the line that systemctl status shows.
func Status(status string) { notify("", status) }

// Stopping says that the exit is near. It starts the unit's stop timeout.
func Stopping(status string) { notify(sd.SdNotifyStopping, status) }

func notify(state, status string) {
	if state != "" {
		state += "\n"
	}
	_, _ = sd.SdNotify(false, state+"STATUS="+eventlog.Printable(status)) // calls do not depend on it
}

// Watchdog vouches for the daemon, whenever status returns, until done closes.
// It returns at once unless systemd asked for that.
func Watchdog(done <-chan struct{}, status func() string) {
	limit, _ := sd.SdWatchdogEnabled(false)
	if limit <= 0 {
		return
	}
	ticker := time.NewTicker(limit / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			notify(sd.SdNotifyWatchdog, status())
		case <-done:
			return
		}
	}
}

// LogPrefix returns what gives a line of stderr the priority of that kind of
// event, or "" if stderr is not the journal.
func LogPrefix(kind string) string {
	if is, _ := journal.StderrIsJournalStream(); !is {
		return ""
	}
	priority := journal.PriInfo
	switch kind {
	case protocol.EventError:
		priority = journal.PriErr
	case protocol.EventCrash, protocol.EventCancel, protocol.EventDecline:
		priority = journal.PriWarning
	}
	return fmt.Sprintf("<%d>", priority)
}
