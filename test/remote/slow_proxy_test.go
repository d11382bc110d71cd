//go:build backends

package remote

import (
	"io"
	"net"
	"time"
)

// A slowProxy limits how many bytes a second go to its target.
type slowProxy struct{ listener net.Listener }

func startSlowProxy(target string, rate int) (*slowProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relaySlowly(client, target, rate)
		}
	}()
	return &slowProxy{listener}, nil
}

func relaySlowly(client net.Conn, target string, rate int) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 8<<10); ; {
		n, err := client.Read(buffer)
		if err == nil {
			_, err = server.Write(buffer[:n])
		}
		if err != nil {
			return
		}
		time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
	}
}

func (p *slowProxy) port() int { return p.listener.Addr().(*net.TCPAddr).Port }

func (p *slowProxy) Close() { _ = p.listener.Close() }
