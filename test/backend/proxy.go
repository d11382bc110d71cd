package backend

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// DelayProxy is a TCP proxy on loopback that imitates a network: it holds every chunk for half a
// round trip, counts what passes, and can stop answering or drop its connections.
type DelayProxy struct {
	Port int

	target   string
	oneWay   time.Duration
	listener net.Listener
	running  sync.WaitGroup

	sent, received, turns atomic.Int64

	mu     sync.Mutex
	thawed *sync.Cond
	frozen bool
	closed bool
	conns  map[net.Conn]bool // false once the proxy has forgotten it
}

// Traffic is what has passed through a DelayProxy.
type Traffic struct {
	Sent     int64 // Bytes towards the server.
	Received int64
	Turns    int64 // How often a client spoke first, or again after an answer.
}

// StartDelayProxy forwards to target, a loopback "HOST:PORT", with the given round trip.
func StartDelayProxy(target string, roundTrip time.Duration) (*DelayProxy, error) {
	port, err := reservePort()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return nil, err
	}
	p := &DelayProxy{Port: port, target: target, oneWay: roundTrip / 2, listener: listener, conns: map[net.Conn]bool{}}
	p.thawed = sync.NewCond(&p.mu)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Addr returns "127.0.0.1:PORT".
func (p *DelayProxy) Addr() string { return loopback(p.Port) }

// Traffic returns the totals so far.
func (p *DelayProxy) Traffic() Traffic {
	return Traffic{Sent: p.sent.Load(), Received: p.received.Load(), Turns: p.turns.Load()}
}

// Freeze holds all traffic, with every connection left open, until it is called with false.
func (p *DelayProxy) Freeze(frozen bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = frozen
	p.thawed.Broadcast()
}

// Cut closes the connections that are open now.
func (p *DelayProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		_ = conn.Close()
	}
}

// Forget closes each connection that is open now when it next carries data, as a machine that
// has restarted does.
func (p *DelayProxy) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		p.conns[conn] = false
	}
}

// Close ends the proxy and its connections.
func (p *DelayProxy) Close() {
	_ = p.listener.Close()
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Cut()
	p.Freeze(false)
	p.running.Wait()
}

func (p *DelayProxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	closed := p.closed
	p.conns[client], p.conns[server] = true, true
	p.mu.Unlock()
	if closed {
		return
	}
	var clientSpokeLast atomic.Bool
	var both sync.WaitGroup
	both.Go(func() {
		p.forward(client, server, func(n int) {
			if p.sent.Add(int64(n)); !clientSpokeLast.Swap(true) {
				p.turns.Add(1)
			}
		})
	})
	p.forward(server, client, func(n int) {
		p.received.Add(int64(n))
		clientSpokeLast.Store(false)
	})
	both.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, client)
	delete(p.conns, server)
}

// forward reads ahead while earlier chunks wait, so that the delay does not limit the bandwidth.
func (p *DelayProxy) forward(from, to net.Conn, count func(int)) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			count(n)
			chunks <- chunk{append([]byte(nil), buffer[:n]...), time.Now().Add(p.oneWay)}
		}
	}()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if p.passes(from) {
			if _, err := to.Write(c.data); err == nil {
				continue
			}
		}
		_, _ = from.Close(), to.Close()
	}
	p.passes(from)
	_ = to.(*net.TCPConn).CloseWrite()
}

// passes waits while the proxy is frozen, and reports whether it still knows conn.
func (p *DelayProxy) passes(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.frozen {
		p.thawed.Wait()
	}
	return p.conns[conn]
}
