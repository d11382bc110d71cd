package pool

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/daemon/pool/policy"
	"turbod/daemon/watch"
	"turbod/protocol"
)

const maxReply = 8 << 20

// A setting is a call's code and surroundings. Its directory travels as a
// descriptor, and byte strings as hex, since JSON holds only text.
type setting struct {
	Zip      string `json:"zip,omitempty"`
	FQN      string `json:"fqn,omitempty"`
	Env      string `json:"env"`
	Umask    int    `json:"umask"`
	OOMScore string `json:"oom_score"`
	Blocked  uint64 `json:"blocked"`

	Compiled string `json:"compiled,omitempty"`
}

// An order asks a zygote to fork.
type order struct {
	setting          // for a zygote
	Role    string   `json:"role"`              // a protocol.Role; bases and templates warm up, then fork in turn
	Imports []string `json:"imports,omitempty"` // instead of Zip
	Skip    []string `json:"skip"`
}

// A task asks a worker to prepare a call. The arguments follow as data, with
// the call's working directory as a descriptor.
type task struct {
	setting
	Profile string `json:"profile"`
	Secrets string `json:"secrets"`
	NoFile  uint64 `json:"nofile"`
	Forced  bool   `json:"forced"`
	Era     string `json:"era"`
}

// A verdict follows a task: whether the client committed. If so, the commit's descriptors come with it.
type verdict struct {
	protocol.Commit
	Go bool `json:"go"`
}

// A reply is any message from Python.
type reply struct {
	Error  string `json:"error"`
	Fault  string `json:"fault"`  // its last word: the type and line of an internal error
	PID    int    `json:"pid"`    // a new process's first word
	Reaped int    `json:"reaped"` // with Status: a zygote's child has ended
	Status int    `json:"status"`

	// The end of a call fills in the fields that these share with policy.Outcome.
	policy.Report
	policy.Refusal

	Code int `json:"code"` // a call's exit status

	// Any reply may carry these.
	Degraded     []degradation `json:"degraded"`
	Logins       uint64        `json:"logins"`
	LoginsReused uint64        `json:"logins_reused"`

	inputs []watch.Input
}

// nativeCode is the kind of an input that names a shared object which the process has loaded.
const nativeCode watch.Kind = 'n'

// A degradation is lost speed that a Python process reports.
type degradation struct {
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// A channel is the daemon's end of the two ties to a Python process.
type channel struct {
	conn *net.UnixConn
	// Closing the lifeline, or dying, makes the kernel kill the process.
	lifeline *os.File
}

// newChannel also returns the other ends, which the caller hands over and closes.
func newChannel() (channel, []int, error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return channel{}, nil, fmt.Errorf("socketpair: %w", err)
	}
	ours := os.NewFile(uintptr(sockets[0]), "channel")
	conn, err := net.FileConn(ours)
	_ = ours.Close()
	var pipe [2]int
	if err == nil {
		if err = unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			_ = conn.Close()
		}
	}
	if err != nil {
		closeAll(sockets[1])
		return channel{}, nil, fmt.Errorf("make a worker's channel: %w", err)
	}
	return channel{conn.(*net.UnixConn), os.NewFile(uintptr(pipe[1]), "lifeline")}, []int{sockets[1], pipe[0]}, nil
}

func (c channel) close() {
	_ = c.conn.Close()
	_ = c.lifeline.Close()
}

// releaseLifeline is for a process that has ended. A child that it has only
// just forked still shares the other end, and would be killed if ours closed first.
func (c channel) releaseLifeline() {
	if raw, err := c.lifeline.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			// A pipe that has no reader reports an error.
			for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, int(answerTimeout.Milliseconds()))
			}
		})
	}
	_ = c.lifeline.Close()
}

func (c channel) send(message any, data []byte, fds ...int) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	packet := make([]byte, 8, 8+len(text)+len(data))
	binary.BigEndian.PutUint32(packet, uint32(len(text)))
	binary.BigEndian.PutUint32(packet[4:], uint32(len(data)))
	packet = append(append(packet, text...), data...)
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	n, _, err := c.conn.WriteMsgUnix(packet, rights, nil)
	if err == nil && n < len(packet) {
		_, err = c.conn.Write(packet[n:])
	}
	return err
}

func receive(from *bufio.Reader) (r reply, err error) {
	var head [8]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return r, err
	}
	text, data := binary.BigEndian.Uint32(head[:]), binary.BigEndian.Uint32(head[4:])
	if text > maxReply || data > maxReply {
		return r, errors.New("oversized reply")
	}
	body := make([]byte, text+data)
	if _, err := io.ReadFull(from, body); err != nil {
		return r, err
	}
	for entry := range strings.SplitSeq(string(body[text:]), "\x00") {
		if len(entry) > 2 {
			r.inputs = append(r.inputs, watch.Input{Kind: watch.Kind(entry[0]), Found: watch.Found(entry[1]), Path: entry[2:]})
		}
	}
	err = json.Unmarshal(body[:text], &r)
	return r, err
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
