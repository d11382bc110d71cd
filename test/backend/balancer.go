package backend

import (
	"net"
	"sync"
	"sync/atomic"
)

// Balancer is a TCP proxy on loopback that forgets connections as a load balancer does: the client
// learns nothing until it next sends.
type Balancer struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup
	accepted atomic.Int64

	mu    sync.Mutex
	conns map[net.Conn]fate
}

// A fate is what happens to the data that a client sends.
type fate int

const (
	forwarded fate = iota
	reset
	ignored
)

// StartBalancer forwards to target, a loopback "HOST:PORT".
func StartBalancer(target string) (*Balancer, error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	b := &Balancer{listener: listener, target: target, conns: map[net.Conn]fate{}}
	b.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			b.accepted.Add(1)
			b.running.Go(func() { b.serve(client.(*net.TCPConn)) })
		}
	})
	return b, nil
}

// Addr returns "127.0.0.1:PORT".
func (b *Balancer) Addr() string { return b.listener.Addr().String() }

// Port returns the port of Addr.
func (b *Balancer) Port() int { return b.listener.Addr().(*net.TCPAddr).Port }

// Connections returns how many have been made.
func (b *Balancer) Connections() int { return int(b.accepted.Load()) }

// Forget answers whatever comes on the connections that are open now with a reset, or with silence.
func (b *Balancer) Forget(silently bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for conn := range b.conns {
		if b.conns[conn] = reset; silently {
			b.conns[conn] = ignored
		}
	}
}

// Close ends the proxy and its connections.
func (b *Balancer) Close() {
	_ = b.listener.Close()
	b.mu.Lock()
	for conn := range b.conns {
		_ = conn.Close()
	}
	b.conns = nil
	b.mu.Unlock()
	b.running.Wait()
}

func (b *Balancer) serve(client *net.TCPConn) {
	defer client.Close()
	server, err := net.Dial("tcp", b.target)
	if err != nil {
		return
	}
	defer server.Close()
	if !b.admit(client) {
		return
	}
	b.running.Go(func() {
		b.relay(server, client, client)
		if b.fateOf(client) == forwarded {
			_ = client.Close()
		}
	})
	b.relay(client, server, client)
	if b.fateOf(client) == reset {
		_ = client.SetLinger(0)
	}
}

// relay copies until from ends, or sends something that calls for a reset.
func (b *Balancer) relay(from, to, client net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		switch fate := b.fateOf(client); {
		case err != nil || fate == reset:
			return
		case fate == forwarded:
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (b *Balancer) admit(client net.Conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.conns != nil {
		b.conns[client] = forwarded
	}
	return b.conns != nil
}

func (b *Balancer) fateOf(client net.Conn) fate {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.conns[client]
}
