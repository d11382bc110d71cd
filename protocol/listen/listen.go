// Package listen takes the connections to a listening socket.
//
// It stands apart from the packages that make those sockets because it needs package net, which
// would slow the client's start.
package listen

import (
	"errors"
	"iter"
	"net"
	"os"
	"time"
)

// retryInterval paces the tries while descriptors have run out. A client waits in the backlog meanwhile.
const retryInterval = 50 * time.Millisecond

// On takes over a socket, or passes on the error of its making. The listener never unlinks its path.
func On(socket *os.File, err error) (net.Listener, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	return net.FileListener(socket)
}

// Connections yields each connection, until the listener is closed.
func Connections(l net.Listener) iter.Seq[net.Conn] {
	return func(yield func(net.Conn) bool) {
		for {
			conn, err := l.Accept()
			if errors.Is(err, net.ErrClosed) || (err == nil && !yield(conn)) {
				return
			}
			if err != nil {
				time.Sleep(retryInterval)
			}
		}
	}
}
