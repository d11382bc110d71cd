// Package wire has the messages between a task, the run's helper and a host's agent. They travel
// in the frames of package protocol.
//
// A task sends the helper an Attach, and then Requests, one at a time. The helper gives each an ID,
// replaces the code that the agent already has by numbers (dictionary.go), and passes it on. The
// agent answers with any number of Outputs and one Result.
package wire

import (
	"time"

	"turbod/protocol"
)

// The frames of a link. The numbers are the wire format.
const (
	KindAttach   protocol.Kind = 64 // task: an Attach; answered by KindReady or protocol.KindDecline
	KindReady    protocol.Kind = 65 // helper: a Ready
	KindHello    protocol.Kind = 66 // agent: a Hello, its first frame
	KindRequest  protocol.Kind = 67 // to the agent: a Request, with its new bytes as data
	KindInput    protocol.Kind = 68 // to the agent: a Stream, with a password as data
	KindHangUp   protocol.Kind = 69 // to the agent: a Stream whose ssh would have been killed
	KindLeave    protocol.Kind = 70 // to the agent: a Stream that must run on with nobody waiting
	KindCredit   protocol.Kind = 71 // to the agent: a Stream that may send Window/2 more Outputs
	KindOutput   protocol.Kind = 72 // agent: an Output, with data
	KindResult   protocol.Kind = 73 // agent: a Result, the last frame of its request
	KindList     protocol.Kind = 74 // helper: the links of a run, for "turbod list"
	KindEnd      protocol.Kind = 75 // to the agent: an Ending, its last frame; the agent exits once what goes with it has gone
	KindAside    protocol.Kind = 76 // task: an Aside, with the command or payload as data; answered by KindResult
	KindReset    protocol.Kind = 77 // task: a master has been stopped; answered by KindResult when its links have gone
	KindSentinel protocol.Kind = 78 // controller: from here on, its sentinel echoes on this connection
	KindVacate   protocol.Kind = 79 // task: a command is about to run on the controller; answered by KindResult when no container has a link
)

// Limits on what an agent sends. docs/security.md lists them for users.
const (
	MaxOutput = 32 << 10 // the data of one Output
	MaxFrame  = MaxOutput + 16<<10
	Window    = 64 // Outputs of one request that its task has not taken yet
)

const (
	// MaxFile is the largest file that a link carries. sftp is faster for more, and delays nobody.
	MaxFile = 8 << 20
	// HeartbeatInterval is how often a busy agent sends protocol.KindWait.
	HeartbeatInterval = time.Second
	// StraysTimeout bounds the wait for daemons that no agent can stop. It outlasts the default TTL.
	StraysTimeout = 20 * time.Second
)

// SessionCommand is the command of a link's SSH session, which every login shell reads alike. Its
// script comes on standard input. "exit" keeps the login shell from replacing itself, so that the
// agent can read the environment that sshd gave it.
const SessionCommand = "/bin/sh -s turbod-link; exit"

// An Attach asks for the link to one host.
type Attach struct {
	Key  string `json:"key"`  // stands for the host and all its connection options
	Host string `json:"host"` // its name in the inventory
	// Container names the container or chroot that the host is, if it is one.
	Container string `json:"container"`
	// One of these is sent, and only after a Decline with CodeNeedCommand.
	SSH  *SSH  `json:"ssh"`
	Exec *Exec `json:"exec"`
	// Connected says that the task has just run a command there, by the builtin plugin.
	Connected bool `json:"connected"`
}

// SSH is how the builtin plugin would run ssh, up to the remote command.
type SSH struct {
	Argv []string `json:"argv"`
	Env  []string `json:"env"`
	Cwd  string   `json:"cwd"`
	// ControlDir is where Ansible has its own masters listen.
	ControlDir string `json:"control_dir"`
	// AgentDir is the host's turbod_agent_dir: empty, absolute, or below "~".
	AgentDir string `json:"agent_dir"`
}

// Exec is how a plugin would run a command in a container.
type Exec struct {
	Tool string   `json:"tool"` // podman, docker or chroot
	Argv []string `json:"argv"` // up to the command, whose input it passes on
	// Shell is given each command, after -c. Without one, the command is split into words.
	Shell string   `json:"shell"`
	Env   []string `json:"env"`
	Cwd   string   `json:"cwd"`
}

// Codes of a Decline that are steps of attaching, and no failure.
const (
	CodeNeedCommand    = "need_command"
	CodeNeedConnection = "need_connection"
)

// An Aside asks the links to step aside for what a task is about to do by the builtin plugin. It holds
// until its connection closes.
type Aside struct {
	Key       string `json:"key"` // as in Attach
	Host      string `json:"host"`
	Container string `json:"container"`
	// Warm marks a module that will use the link after all, unless the Result says InTheWay.
	Warm bool `json:"warm"`
	// Async says that the work may go on after its task, so a link that is in its way stays away.
	Async bool `json:"async"`
}

// An Ending says which daemons go with a link. Each includes the ones before.
type Ending int

// The endings.
const (
	EndLink       Ending = iota // none
	EndSession                  // those of accounts that a later task could remove: all but root and the login user
	EndLogin                    // all that have served the link
	EndEverything               // those of earlier links too
)

// A Hello introduces an agent.
type Hello struct {
	Client string `json:"client"` // the path of turbo-client on the host
	Run    string `json:"run"`    // what calls on the host give as protocol.Call.Run
	User   string `json:"user"`
	Home   string `json:"home"` // what "~" and "~User" expand to; empty if only a shell can tell
	// Once says that the link may run only one command, since a second would differ from a new session's.
	Once bool `json:"once"`
	// Link is a transient.Link in a container.
	Link string `json:"link"`
}

// A Ready is a link's Hello, brought up to date, and what the helper knows besides.
type Ready struct {
	Hello
	// Parents are the directories in which a temporary directory has been made.
	Parents []string `json:"parents"`
	// Closing is the line that ssh prints after a command that had a terminal.
	Closing string `json:"closing"`
}

// A Request is chores and then at most one of Command and Fetch. An empty one is a ping.
type Request struct {
	ID     uint64  `json:"id,omitempty"`
	Forget bool    `json:"forget,omitempty"` // first empty the dictionary
	Chores []Chore `json:"chores,omitempty"`

	Command  string  `json:"command,omitempty"` // for the login shell
	Terminal bool    `json:"terminal,omitempty"`
	Term     string  `json:"term,omitempty"`
	Stdin    Content `json:"stdin,omitempty"`
	// After is become's mark of success. Stdin is held back until the output has shown it.
	// An empty Output then tells when the command starts.
	After string `json:"after,omitempty"`
	// AwaitInput holds Stdin back until a KindInput, which may be empty, has gone before it.
	AwaitInput bool `json:"await_input,omitempty"`
	// Scratch is the task's temporary directory, about which the Result tells.
	Scratch string `json:"scratch,omitempty"`

	Standby *Standby `json:"standby,omitempty"`
	// Shortcut has sudo start the client, not a Python that execs it. The agent takes it only if the call
	// before has shown that sudo cannot tell the two apart. Token names an abstract socket, in descriptor
	// 3's place. If no client comes there, nothing has run, and Command does.
	Shortcut *Standby `json:"shortcut,omitempty"`

	Fetch string `json:"fetch,omitempty"` // a file to send as output

	// MakeWay is a command or payload that is about to run; see Aside, also for Warm.
	MakeWay string `json:"make_way,omitempty"`
	Warm    bool   `json:"warm,omitempty"`

	// Background spares the task the agent's answer. Later requests wait until this one is done.
	// If it has chores, the helper answers with an empty Result once it has passed them on.
	Background bool `json:"background,omitempty"`
}

// Contents returns r's contents, in the order of their bytes in the frame's data.
func (r *Request) Contents() []*Content {
	contents := make([]*Content, 0, len(r.Chores)+1)
	for i := range r.Chores {
		contents = append(contents, &r.Chores[i].Content)
	}
	return append(contents, &r.Stdin)
}

// A Standby saves the time that a session takes to start. A background request has the agent start
// Command, which writes a byte to its descriptor 3 and waits. The task's next request may then give
// a Handover, on which that session does exactly what the request's own Command would.
// If none stands by, the agent starts Command then.
type Standby struct {
	Token    string `json:"token"`
	Command  string `json:"command,omitempty"`
	Handover string `json:"handover,omitempty"` // for descriptor 3; nothing runs on a part of it
	Needs    string `json:"needs,omitempty"`    // a program without which Handover does not apply
}

// A Chore is a file operation around a module, such as making its temporary directory. The agent
// does it itself, where Ansible would run a command or sftp.
type Chore struct {
	Op      string  `json:"op"`
	Path    string  `json:"path"`
	Mode    uint32  `json:"mode,omitempty"`
	Content Content `json:"content,omitempty"`
	// Modified, in nanoseconds, has OpWrite give the file that time, and Mode whatever the umask.
	Modified int64 `json:"modified,omitempty"`
}

// What a Chore does to its Path.
const (
	OpMkdir   = "mkdir"   // makes it, and any parents, private
	OpWrite   = "write"   // writes Content to it; a new file gets Mode, less the umask
	OpPermit  = "permit"  // adds Mode to its permissions
	OpSymlink = "symlink" // makes it a link to Content
	OpRemove  = "remove"  // removes it and all below
)

// A Stream names a request.
type Stream struct {
	ID uint64 `json:"id"`
}

// An Output is some of what a request printed.
type Output struct {
	ID     uint64 `json:"id"`
	Stderr bool   `json:"stderr,omitempty"`
}

// A Result is how a request ended.
type Result struct {
	ID     uint64 `json:"id"`
	Status int    `json:"status,omitempty"` // as ssh or the container's tool would give it
	Signal bool   `json:"signal,omitempty"` // Status is the signal that ended a chroot's command
	Mode   uint32 `json:"mode,omitempty"`   // of a fetched file
	// Error says why the command or fetch did not start. Done chores came before it.
	Error string `json:"error,omitempty"`
	Done  int    `json:"done,omitempty"`
	// Stale says that nothing was done, because a new session would differ from the agent's.
	Stale bool `json:"stale,omitempty"`
	// InTheWay says that MakeWay's work would fail while turbod runs on the host.
	InTheWay bool `json:"in_the_way,omitempty"`
	// Removable says that nothing in Scratch can make its removal fail.
	Removable bool   `json:"removable,omitempty"`
	Home      string `json:"home,omitempty"` // as in Hello
}
