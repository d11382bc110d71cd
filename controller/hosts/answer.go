package hosts

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// The states of a host. Only the first three are what the user wanted.
const (
	Warm        = "warm"
	Clean       = "clean"
	Skipped     = "skipped" // --ssh leaves it alone
	Cold        = "cold"
	Busy        = "busy"
	Failed      = "failed"
	Unreachable = "unreachable"
)

// A Status is what became of one host.
type Status struct {
	Host   string `json:"host"`
	State  string `json:"state"`
	Code   string `json:"code,omitempty"` // as in a run's report
	Reason string `json:"reason,omitempty"`
}

// Good is false for a host that makes the command fail.
func (s Status) Good() bool { return s.State == Warm || s.State == Clean || s.State == Skipped }

// An answer is all that the plugins have recorded of one host.
type answer struct {
	Host       string   `json:"host"`
	Connection string   `json:"connection"` // if it is not the builtin ssh
	Off        bool     `json:"off"`
	Windows    bool     `json:"windows"`
	SSH        []string `json:"ssh"`
	Login      *output  `json:"login"`
	Become     *output  `json:"become"`
	Ended      string   `json:"ended"` // ok, Failed or Unreachable
	Message    string   `json:"message"`

	mark string
}

type output struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

// A line is a marked line of a script, with the unmarked ones that follow it.
type line struct {
	word, rest, below string
	user              string // who printed it
	become            bool
}

func (a *answer) lines() iter.Seq[line] {
	return func(yield func(line) bool) {
		for _, out := range []*output{a.Login, a.Become} {
			if out == nil {
				continue
			}
			l := line{become: out == a.Become}
			for _, part := range strings.Split(strings.ReplaceAll(out.Stdout, "\r\n", "\n"), a.mark+" ")[1:] {
				part, l.below, _ = strings.Cut(part, "\n")
				if l.word, l.rest, _ = strings.Cut(eventlog.Printable(part), " "); l.word == "user" {
					l.user = l.rest
				} else if !yield(l) {
					return
				}
			}
		}
	}
}

func (a *answer) status(state, code, format string, args ...any) Status {
	reason := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	return Status{Host: eventlog.Printable(a.Host), State: state, Code: code, Reason: eventlog.Printable(reason)}
}

// trouble returns the status of a host on which the scripts did not run to their end.
func (a *answer) trouble() (_ Status, found bool) {
	ended := map[bool]bool{}
	for l := range a.lines() {
		ended[l.become] = ended[l.become] || l.word == "done" || l.word == "busy" || l.word == "refuse"
	}
	switch {
	case a.Connection != "":
		return a.status(Skipped, protocol.CodeOtherConnection, "its connection is %s, and not Ansible's own ssh", a.Connection), true
	case a.Off:
		return a.status(Skipped, protocol.CodeHostOff, "turbod_ssh is false; -e turbod_ssh=true includes it"), true
	case a.Windows:
		return a.status(Skipped, protocol.CodeUnsupportedSystem, "the host runs Windows"), true
	case a.Ended == "":
		return a.status(Failed, "", "Ansible ended before it had finished with this host"), true
	case a.Ended != "ok" && ended[false]:
		return a.status(Failed, "", "become: %s", a.Message), true
	case a.Ended == Unreachable:
		return a.status(Unreachable, "", "%s", a.Message), true
	case a.Ended != "ok" || a.Login == nil:
		return a.status(Failed, "", "%s", a.Message), true
	case !ended[false]:
		return a.status(Failed, protocol.CodeAgentStart, "the host did not run its command with a POSIX shell: %s", a.Login.complaint()), true
	case a.Become != nil && !ended[true]:
		return a.status(Failed, "", "become: %s", a.Become.complaint()), true
	}
	return Status{}, false
}

// complaint is the last thing said. With a terminal, ssh has stderr to itself.
func (o *output) complaint() string {
	last := func(text string) string {
		text = strings.TrimSpace(text)
		return text[strings.LastIndexByte(text, '\n')+1:]
	}
	if complaint := last(o.Stderr); complaint != "" && !strings.HasSuffix(complaint, " closed.") {
		return complaint
	}
	return cmp.Or(last(o.Stdout), "it printed nothing")
}
