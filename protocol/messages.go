package protocol

import "time"

// Kind says what a frame is. The numbers are the wire format.
type Kind uint8

// The frames of a call, on the collection's socket.
const (
	KindCall    Kind = 1 // client: a Call, with the payload as data
	KindWait    Kind = 2 // daemon: still queued or warming up
	KindOffer   Kind = 3 // daemon: a worker is ready
	KindDecline Kind = 4 // daemon: a Decline; nothing ran
	KindCommit  Kind = 5 // client: a Commit, with the module's descriptors
	KindSignal  Kind = 6 // client: a Signal
	KindStdout  Kind = 7 // only from a link's helper to a task: data
	KindStderr  Kind = 8 // the same
	KindExit    Kind = 9 // daemon: an Exit, the last frame
	// KindDetach says that nobody waits for a committed call any more. The module
	// runs on while its client lives, and keeps neither a worker's place nor the daemon.
	KindDetach Kind = 10
)

// The frames of an ops request, on a daemon's own ops socket. Each is answered
// with KindStatus, or with KindDecline.
const (
	KindStatus Kind = 16 // asks for, and carries, a Status
	KindStop   Kind = 17
	KindReload Kind = 18
	KindCancel Kind = 19 // a Cancel
)

// The frames on a run's socket.
const (
	KindNote Kind = 32 // a Note
	// KindMakeWay carries, as data, a command or payload that is about to run on the helper's machine.
	// The helper sends KindStop to the daemons that would be in its way, and closes the connection
	// when they have gone.
	KindMakeWay Kind = 33
	KindWarmUp  Kind = 34 // a WarmUp, with the payload as data; it gets no answer
)

const (
	// WaitInterval is how often a daemon sends KindWait until it offers or declines.
	WaitInterval = time.Second
	// Patience is the silence after which a client that has not committed goes cold.
	Patience = 5 * time.Second
	// MakeWayTimeout bounds a wait for idle daemons to get out of a task's way. Two fit in Patience.
	MakeWayTimeout = 2 * time.Second
)

// A Call asks for one module run. The daemon reads the settings from Env, and
// the caller's identity, limits and niceness from the kernel.
type Call struct {
	Build  string   `json:"build"`  // a daemon serves only its own
	Python string   `json:"python"` // absolute, symlinks unresolved
	Env    []string `json:"env"`    // NAME=value
	Cwd    string   `json:"cwd"`    // empty means the calling process's own
	// Run names the run that the call belongs to, if any; see package notes.
	Run   string `json:"run,omitempty"`
	Umask int    `json:"umask"` // not every kernel shows it
	// Ignored and Blocked are the signals that a cold module would start with so. Bit 0 is signal 1.
	Ignored uint64 `json:"ignored,omitempty"`
	Blocked uint64 `json:"blocked,omitempty"`
	// Ahead marks a call that only warms a worker up for a task to come, and is never committed.
	Ahead bool `json:"ahead,omitempty"`
	// Compiled is a directory of the user's cache, where workers may keep payload files' bytecode.
	Compiled string `json:"compiled,omitempty"`
	// InContainer marks a call over a container's link, whose daemons end with it.
	InContainer bool `json:"in_container,omitempty"`
	// Era changes whenever a task may have changed what a login gives. A login serves only its own.
	// It is empty if no hook watches the tasks.
	Era string `json:"era,omitempty"`
}

// An Offer says that a worker is ready.
type Offer struct {
	Adapter bool `json:"adapter"` // the module runs resident, unless TURBO_MODE says otherwise
}

// A Commit starts the module.
type Commit struct {
	// Terminal means that the last of its descriptors is to be the module's controlling terminal.
	Terminal bool `json:"terminal"`
	// HangUp means that the caller's terminal ends with the call, and so must the module's.
	HangUp bool `json:"hang_up"`
}

// A Decline refuses a request.
type Decline struct {
	Reason string `json:"reason"`
	Retry  bool   `json:"retry"` // this daemon is leaving; its successor may accept
	Code   string `json:"code,omitempty"`
}

// A Signal is forwarded to the call's process group.
type Signal struct {
	Number int `json:"number"`
}

// An Exit is how a committed call ended. At most one field is set.
type Exit struct {
	Code   int    `json:"code"`
	Signal int    `json:"signal"` // the worker died of it
	Error  string `json:"error"`  // the daemon ended the call, or lost track of it
}

// A Cancel ends one call.
type Cancel struct {
	ID uint64 `json:"id"`
}

// A WarmUp asks a run's helper to have a module imported before its task. The first fields are as in Call.
type WarmUp struct {
	Python   string   `json:"python"`
	Env      []string `json:"env"`
	Cwd      string   `json:"cwd"`
	Run      string   `json:"run"`
	Compiled string   `json:"compiled"`
	// Sources are the files and directories that an earlier run made the payload from. It is
	// dropped if any has changed since Made, in Unix nanoseconds.
	Sources []string `json:"sources"`
	Made    int64    `json:"made"`
}

// A Note is one fact for a run's report.
type Note struct {
	Run     string    `json:"run"` // proves that the sender belongs to the run
	Kind    string    `json:"kind"`
	Code    string    `json:"code,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Host    string    `json:"host,omitempty"`
	Route   string    `json:"route,omitempty"`
	Seconds float64   `json:"seconds,omitempty"`
	Count   int       `json:"count,omitempty"`
	Task    string    `json:"task,omitempty"`
	Path    string    `json:"path,omitempty"`
	Moments []Moment  `json:"moments,omitempty"`
	Times   []float64 `json:"times,omitempty"` // seconds, by Activity
}

// The kinds of note.
const (
	NoteController  = "controller" // an Ansible process has loaded the hook
	NoteEnded       = "ended"      // and its helper has sent every note
	NoteWarm        = "warm"
	NoteCold        = EventCold
	NoteDegraded    = EventDegraded
	NoteWarmup      = EventWarmup
	NoteBypassed    = "bypassed"    // a module ran on a connection that turbod does not serve
	NoteForked      = "forked"      // Count tasks had a process of their own, for Reason
	NoteUnforked    = "unforked"    // Count tasks ran in Ansible's main process
	NoteInterpreter = "interpreter" // on such a connection, with turbo-client for its Python
	NoteRoute       = "route"       // how Host's tasks travel
	NoteBlindSudo   = "blind"       // to an agent: no rule of sudo's tells one script of /bin/sh from another
)

// The kinds of note about time. A helper turns the first three into the fourth.
const (
	NoteMoments = "moments"
	NoteWaited  = "waited" // a call has just waited Seconds for warm-ups
	NoteLasted  = "lasted" // the controller ran between two Moments
	NoteTimes   = "times"
	NoteTask    = "task" // one of the slowest: Task, at Path, ran Count times in Seconds
)

// The routes of a host.
const (
	RouteLocal = "local"
	RouteLink  = "link"
	RouteStock = "stock"
)
