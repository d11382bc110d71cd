package agent

import (
	"bufio"
	"io"
	"sync"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

// holdTime is how long a frame may wait for company. Each packet wakes four processes on its way.
const holdTime = 20 * time.Millisecond

// An outbox writes the agent's frames. It ignores errors: a link that is gone also ends the input.
type outbox struct {
	mu      sync.Mutex
	buffer  *bufio.Writer
	conn    *protocol.Conn
	timer   *time.Timer
	holding bool
	spoke   bool
}

func newOutbox(out io.Writer) *outbox {
	o := &outbox{buffer: bufio.NewWriterSize(out, wire.MaxFrame)}
	o.conn = protocol.NewConn(bufio.NewReadWriter(nil, o.buffer))
	o.mu.Lock() // on a busy host it may fire before it has been assigned
	defer o.mu.Unlock()
	o.timer = time.AfterFunc(holdTime, o.flush)
	return o
}

// hold sends a frame with the next one, or soon.
func (o *outbox) hold(kind protocol.Kind, body any, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.conn.Write(kind, body, data)
	if !o.holding {
		o.holding = true
		o.timer.Reset(holdTime)
	}
}

// send sends a frame now.
func (o *outbox) send(kind protocol.Kind, body any, data []byte) {
	o.hold(kind, body, data)
	o.flush()
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.timer.Stop()
	o.spoke = o.spoke || o.holding
	o.holding = false
	_ = o.buffer.Flush()
}

// wasQuiet reports whether nothing was sent since it was last called.
func (o *outbox) wasQuiet() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	quiet := !o.spoke
	o.spoke = false
	return quiet
}
