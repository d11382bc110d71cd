// Package protocol has what two of turbod's processes must agree on: the frame (frame.go), the
// messages of a call and of a run (messages.go), a daemon's status (status.go), and the reasons
// for running cold (codes.go). docs/protocol.md describes them. The packages below it are the
// client's side of a call, and the rules that client and daemon share.
//
// A connection to a daemon carries one call or one ops request. Nothing of a module runs
// before the client's Commit, and a committed call is never sent again.
package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// Version is the first byte of every frame. The header keeps its layout in
// every version, so that either side can tell a stranger and say so.
const Version = 1

// Limits on one frame. docs/security.md lists them for users.
const (
	MaxBody     = 4 << 20  // the msgpack part; the kernel caps an environment near 2 MiB
	MaxData     = 64 << 20 // the raw part: a whole payload
	MaxDepth    = 8
	MaxElements = 1 << 17
)

const (
	headerSize = 10
	readStep   = 1 << 20 // memory follows the bytes that arrive, not the length claimed
)

// ErrRefused marks a frame that broke a limit or has another version.
var ErrRefused = errors.New("frame refused")

// Refuse returns an ErrRefused with its reason.
func Refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// A Frame is one message: a msgpack body and raw data, either of which may be
// empty. Bulk bytes travel as Data so that nobody copies or parses them.
type Frame struct {
	Kind Kind
	Body []byte
	Data []byte
}

// Decode fills v from the body. Unknown fields are ignored.
func (f Frame) Decode(v any) error {
	if err := checkBody(f.Body); err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	dec := msgpack.NewDecoder(bytes.NewReader(f.Body))
	dec.SetCustomStructTag("json")
	if err := dec.Decode(v); err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return nil
}

// A Conn reads and writes frames. One goroutine may read while any number write.
type Conn struct {
	// Reserve, if set, is told each frame's size before it is read, and may refuse it.
	Reserve func(size int) error

	stream io.ReadWriter
	mu     sync.Mutex // keeps frames whole
}

// AtMost is a Reserve that refuses each frame of more than limit bytes.
func AtMost(limit int) func(size int) error {
	return func(size int) error {
		if size > limit {
			return fmt.Errorf("%d bytes are over the limit of %d", size, limit)
		}
		return nil
	}
}

// NewConn frames stream.
func NewConn(stream io.ReadWriter) *Conn { return &Conn{stream: stream} }

// Write sends one frame. body may be nil.
func (c *Conn) Write(kind Kind, body any, data []byte) error {
	head, err := encode(kind, body, len(data))
	if err != nil {
		return err
	}
	if len(data) <= 16<<10 { // one write wakes the reader once
		head, data = append(head, data...), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err = c.stream.Write(head)
	if err == nil && len(data) > 0 {
		_, err = c.stream.Write(data)
	}
	return err
}

// encode returns a frame up to its data.
func encode(kind Kind, body any, dataSize int) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, headerSize, 512))
	if body != nil {
		enc := msgpack.NewEncoder(buf)
		enc.SetCustomStructTag("json")
		enc.UseCompactInts(true)
		if err := enc.Encode(body); err != nil {
			return nil, err
		}
	}
	head := buf.Bytes()
	head[0], head[1] = Version, byte(kind)
	binary.BigEndian.PutUint32(head[2:], uint32(len(head)-headerSize))
	binary.BigEndian.PutUint32(head[6:], uint32(dataSize))
	return head, checkSizes(uint64(len(head)-headerSize), uint64(dataSize))
}

// Read returns the next frame, or io.EOF if the peer closed between frames.
func (c *Conn) Read() (Frame, error) { return c.readAfter(nil) }

// readAfter reads the rest of a frame that began with start.
func (c *Conn) readAfter(start []byte) (Frame, error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(c.stream, head[copy(head[:], start):]); err != nil {
		return Frame{}, err
	}
	if head[0] != Version {
		return Frame{}, Coded(CodeOtherBuild, Refuse("the peer speaks protocol version %d, not %d", head[0], Version))
	}
	body, data := binary.BigEndian.Uint32(head[2:]), binary.BigEndian.Uint32(head[6:])
	if err := checkSizes(uint64(body), uint64(data)); err != nil {
		return Frame{}, err
	}
	size := int(body + data)
	if c.Reserve != nil {
		if err := c.Reserve(size); err != nil {
			return Frame{}, fmt.Errorf("%w: %w", ErrRefused, err)
		}
	}
	var buf []byte
	for len(buf) < size {
		have := len(buf)
		step := min(size-have, max(readStep, have))
		buf = slices.Grow(buf, step)[:have+step]
		if _, err := io.ReadFull(c.stream, buf[have:]); errors.Is(err, io.EOF) {
			return Frame{}, io.ErrUnexpectedEOF
		} else if err != nil {
			return Frame{}, err
		}
	}
	return Frame{Kind: Kind(head[1]), Body: buf[:body:body], Data: buf[body:]}, nil
}

func checkSizes(body, data uint64) error {
	if body > MaxBody {
		return Coded(CodeTooLarge, Refuse("a body of %d bytes is over the limit of %d MiB", body, MaxBody>>20))
	}
	if data > MaxData {
		return Coded(CodeTooLarge, Refuse("a payload of %d bytes is over the limit of %d MiB", data, MaxData>>20))
	}
	return nil
}
