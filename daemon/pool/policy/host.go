package policy

import (
	"context"
	"errors"
	"time"

	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/protocol/settings"
)

// ErrGone means that a process died or stopped answering before a call was
// committed. Another may do better.
var ErrGone = errors.New("a Python process was lost")

// A Call is what the policy knows of a request.
type Call struct {
	// Interpreter is comparable, and holds all that no fork can change: only
	// processes with an equal one may serve the call.
	Interpreter any
	*Surroundings
	Code   *store.Contents
	Module string
	Run    string

	Mode          settings.Mode
	SessionMaxAge time.Duration
	MaxMemory     uint64 // 0 means no limit
	KeepAll       bool   // the user has asked for Pythons to stay, whether or not they have paid yet

	Request any // the host's own
}

// A Host does the I/O that the policy decides on.
type Host interface {
	// Start starts an interpreter in the call's surroundings, and does not wait for it.
	Start(*Call) (Process, error)
	// MayGrow returns why the machine has no room for another warm-up, or nil.
	MayGrow() error
	Log(protocol.Event)
}

// A Process is one Python process. Alive and Retire never block.
type Process interface {
	// Derive has a zygote fork another, which warms up in the call's
	// surroundings. It does not wait for that.
	Derive(*Call, Order) (Process, error)
	// Ready waits for the end of a start or a warm-up. On an error, the process is killed.
	Ready(context.Context) (Report, error)
	// Fork has a template fork a worker with this protocol role.
	Fork(ctx context.Context, role string) (Process, error)
	// Prepare hands a call to a worker, which runs nothing of it yet.
	Prepare(context.Context, *Call) (Refusal, error)

	// Changed names a file that its own imports read and that has changed, or is "".
	// Like MayRead, it answers after the process has ended.
	Changed() string
	// MayRead reports whether native code that it loaded could have read a variable.
	MayRead(variable string) bool
	RSS() uint64
	PSS() uint64
	Stopped() bool

	Alive() bool
	// Retire asks it to finish what it has been sent and leave, and kills it if it does not.
	Retire()
}

// An Order says what a new zygote imports.
type Order struct {
	Kind    Kind
	Guesses []string // modules by name; without any, it imports from the call's payload
	Skip    []string // imports to leave to each call
}

// A Report is how a warm-up ended.
type Report struct {
	Reads    Reads    `json:"reads"`    // with those of the zygotes above it
	Used     []string `json:"used"`     // the payload's files that a shared zygote has imported
	Missed   []string `json:"missed"`   // and those that it looked for in vain
	Imports  []string `json:"imports"`  // what a template imported that other templates could share
	Resident bool     `json:"resident"` // an adapter recognises the payload

	// UnknownState names state of the payload's ansible-core that a resident worker could not reset.
	UnknownState string `json:"unknown_state"`

	// Skip names an import that spoiled the process for forking, and Why says how.
	// If it came from a payload, the process can still serve the call that it was made for.
	Skip string `json:"skip"`
	Why  string `json:"why"`
	// WrongGuess means that the payload would have imported differently what its parent had.
	WrongGuess bool `json:"wrong_guess"`
}

// A Refusal is a worker's reason not to take a call. It is zero if the worker is ready.
type Refusal struct {
	Unfit    bool   `json:"unfit"`    // no adapter recognises the payload
	Retire   string `json:"retire"`   // why this resident worker cannot go on
	Outdated string `json:"outdated"` // a question to the system that an import asked, and whose answer has changed
}

// An Outcome is how a call ended.
type Outcome struct {
	Imports    []string // what a forked worker imported
	WrongGuess bool     // as in a Report
	Retire     string   // why a resident worker cannot go on
}
