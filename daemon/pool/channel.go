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
)

const maxReply = 8 << 20

// An order asks a zygote to fork. Byte strings travel as hex, since JSON holds only text.
type order struct {
	Role    string   `json:"role"` // a protocol.Role; bases and templates warm up, then fork in turn
	Zip     string   `json:"zip,omitempty"`
	FQN     string   `json:"fqn,omitempty"`
	Imports []string `json:"imports,omitempty"` // instead of Zip and FQN
	Skip    []string `json:"skip"`
}

// A task asks a worker to prepare a call. The arguments follow as data, with
// the call's stdout, stderr and working directory as descriptors.
type task struct {
	Zip     string `json:"zip"`
	FQN     string `json:"fqn"`
	Profile string `json:"profile"`
	Secrets string `json:"secrets"`
	NoFile  uint64 `json:"nofile"`
	Env     string `json:"env"` // only the per-call variables
	Umask   int    `json:"umask"`
	Forced  bool   `json:"forced"`
}

// A verdict follows a task: whether the client committed.
type verdict struct {
	Go bool `json:"go"`
}

// A reply is any message from Python.
type reply struct {
	Error    string   `json:"error"`
	PID      int      `json:"pid"`    // a new process's first word
	Reaped   int      `json:"reaped"` // with Status: a zygote's child has ended
	Status   int      `json:"status"`
	Skip     string   `json:"skip"`     // with Error: the import that spoiled a warm-up
	Imports  []string `json:"imports"`  // modules that a zygote could import ahead of time
	Resident bool     `json:"resident"` // an adapter recognises the template's payload
	Unfit    bool     `json:"unfit"`    // no adapter recognises the task's payload
	Retire   string   `json:"retire"`   // why this resident worker cannot go on
	Code     int      `json:"code"`     // a call's exit status

	// Any reply may carry these.
	Degraded     []degradation `json:"degraded"`
	Logins       uint64        `json:"logins"`
	LoginsReused uint64        `json:"logins_reused"`

	paths []string // files to watch
}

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

// send may be called concurrently for messages without data, which leave in one write.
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
	r.paths = strings.FieldsFunc(string(body[text:]), func(c rune) bool { return c == 0 })
	err = json.Unmarshal(body[:text], &r)
	return r, err
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
