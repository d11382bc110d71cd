package link

import (
	"io"
	"net"
	"os"
	"sync"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

// A sentinel is a process that echoes its input, in the group where tasks' ssh commands would be.
// A signal that would have killed those kills it too.
type sentinel struct {
	mu   sync.Mutex
	conn net.Conn // nil where each task has its own group, and tells of signals itself
}

// abandonKind returns what to tell the agent about the command of a task that has vanished.
func (s *sentinel) abandonKind() protocol.Kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return wire.KindLeave
	}
	_ = s.conn.SetDeadline(time.Now().Add(sentinelTimeout))
	_, err := s.conn.Write([]byte{0})
	if err == nil {
		_, err = io.ReadFull(s.conn, make([]byte, 1))
	}
	if err == nil || os.IsTimeout(err) { // it may be stopped
		return wire.KindLeave
	}
	return wire.KindHangUp
}

func (s *sentinel) set(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = conn
}
