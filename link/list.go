package link

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/protocol/listen"
	"turbod/protocol/rundir"
)

const (
	listSuffix  = ".links"
	listTimeout = time.Second
)

// Info is one open link.
type Info struct {
	Controller int     `json:"controller_pid"`
	Host       string  `json:"host"`    // the first inventory name that used it
	Address    string  `json:"address"` // USER@HOST:PORT
	Uptime     float64 `json:"uptime_seconds"`
	ClosesIn   float64 `json:"closes_in_seconds"` // 0 while it is in use
	Active     int     `json:"active"`
	Commands   uint64  `json:"commands"`
}

// Links returns the links that are open.
func (m *Manager) Links() (list []Info) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l, info := range m.links {
		l.mu.Lock()
		info.Uptime, info.Active, info.Commands = time.Since(l.opened).Seconds(), len(l.streams), l.calls
		if info.Active == 0 {
			info.ClosesIn = max(0, m.config.IdleTimeout-time.Since(l.lastUsed)).Seconds()
		}
		l.mu.Unlock()
		list = append(list, info)
	}
	return list
}

// serveList answers List from now on. Links work without it.
func (m *Manager) serveList() {
	dir := m.config.RuntimeDir
	if dir == "" || rundir.Ensure(dir) != nil {
		return
	}
	for _, path := range listSockets(dir) { // of helpers that were killed
		if socket, err := rundir.Connect(path, os.Geteuid(), time.Millisecond); err == nil {
			_ = socket.Close()
		} else if rundir.Absent(err) {
			_ = os.Remove(path)
		}
	}
	path := filepath.Join(dir, fmt.Sprintf("run-%d%s", os.Getpid(), listSuffix))
	listener, err := listen.On(rundir.Listen(path))
	if err != nil {
		return
	}
	context.AfterFunc(m.ctx, func() { _ = listener.Close() })
	m.running.Go(func() {
		defer func() { _ = os.Remove(path) }()
		for conn := range listen.Connections(listener) {
			_ = conn.SetDeadline(time.Now().Add(listTimeout))
			_ = protocol.NewConn(conn).Write(wire.KindList, m.Links(), nil)
			_ = conn.Close()
		}
	})
}

func listSockets(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), listSuffix) && entry.Type() == os.ModeSocket {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// List returns the links of every run of uid that uses the runtime directory dir, and answers.
func List(dir string, uid int) []Info {
	list := []Info{}
	if rundir.Check(dir, uid) != nil {
		return list
	}
	for _, path := range listSockets(dir) {
		socket, err := rundir.Connect(path, uid, listTimeout)
		if err != nil {
			continue
		}
		_ = socket.SetDeadline(time.Now().Add(listTimeout))
		var links []Info
		if frame, err := protocol.NewConn(socket).Read(); err == nil && frame.Decode(&links) == nil {
			list = append(list, links...)
		}
		_ = socket.Close()
	}
	slices.SortFunc(list, func(a, b Info) int {
		return cmp.Or(cmp.Compare(a.Controller, b.Controller), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Address, b.Address))
	})
	return list
}
