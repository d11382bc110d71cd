// Package link keeps one long-lived SSH session to each host of a run, with an agent at its far
// end, and carries tasks' commands and files over it.
//
// A request is committed when it is written to the link. Before that, any trouble is a Decline, and
// the task takes the builtin plugin's path. After it, the host is unreachable, and nothing is sent
// again. The host is not trusted: nothing that it sends names a path or a command here.
package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

// Config is what a Manager needs of its run.
type Config struct {
	Turbod, Client string // the installed programs
	RuntimeDir     string // where "turbod list" finds the links; empty for nowhere
	Controller     int    // the pid by which it lists them
	IdleTimeout    time.Duration
	// Note takes what the hosts' clients and daemons have to report.
	Note func(protocol.Note)
}

// A Manager owns the links of one run.
type Manager struct {
	config   Config
	builds   func() map[string]*build
	maxLinks int
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	publish  sync.Once

	mu     sync.Mutex // never held while taking host.mu
	closed bool
	hosts  map[string]*host
	links  map[*link]Info
}

// A host is one set of connection options.
type host struct {
	mu      sync.Mutex // held while its link opens
	master  *master
	link    *link
	refusal error // stands while master is current, or for good if there is none
}

// NewManager does no work until the first task comes.
func NewManager(config Config) *Manager {
	config.IdleTimeout = max(config.IdleTimeout, minIdleTimeout)
	m := &Manager{config: config, hosts: map[string]*host{}, links: map[*link]Info{}}
	m.builds = sync.OnceValue(func() map[string]*build { return findBuilds(config.Turbod, config.Client) })
	m.ctx, m.stop = context.WithCancel(context.Background())
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	m.maxLinks = max(1, (int(min(files.Cur, 1<<20))-reservedDescriptors)/descriptorsPerLink)
	return m
}

// Close ends every link and its ssh.
func (m *Manager) Close() {
	m.mu.Lock()
	m.closed = true
	var links []*link
	for l := range m.links {
		l.retire()
		links = append(links, l)
	}
	m.mu.Unlock()
	defer time.AfterFunc(closeTimeout, m.stop).Stop()
	for _, l := range links {
		if l.onlyTidying() {
			<-l.ctx.Done()
		}
	}
	m.stop()
	m.running.Wait()
}

// track has Close wait for work that is about to start, and reports false if it is too late.
func (m *Manager) track() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.running.Add(1)
	}
	return !m.closed
}

// attach returns the link that a task asks for, opening it if need be.
func (m *Manager) attach(want wire.Attach) (*link, *master, wire.Ready, error) {
	m.mu.Lock()
	h := m.hosts[want.Key]
	if h == nil {
		h = new(host)
		m.hosts[want.Key] = h
	}
	m.mu.Unlock()

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.link != nil {
		if !h.master.current() {
			h.link.retire()
		}
		if ready, open := h.link.attach(); open {
			return h.link, h.master, ready, nil
		}
		if why := context.Cause(h.link.ctx); errors.Is(why, protocol.ErrRefused) {
			h.refusal = brokeProtocol(why)
		}
		h.link = nil
	}
	if h.refusal != nil && (h.master == nil || h.master.current()) {
		return nil, nil, wire.Ready{}, h.refusal
	}
	if err := m.open(h, want); err != nil {
		return nil, nil, wire.Ready{}, err
	}
	ready, _ := h.link.attach()
	return h.link, h.master, ready, nil
}

func brokeProtocol(why error) error {
	return protocol.Coded(protocol.CodeAgentBroken, fmt.Errorf("the agent broke the protocol: %s", quotable(why.Error())))
}

func (m *Manager) open(h *host, want wire.Attach) (err error) {
	if want.SSH == nil || len(want.SSH.Argv) == 0 {
		return protocol.Coded(wire.CodeNeedCommand, errors.New("the helper does not know how to run ssh"))
	}
	h.refusal = nil
	if !want.Connected || h.master == nil || h.master.socket != nil {
		go m.builds() // meanwhile
		if h.master, err = findMaster(m.ctx, *want.SSH); err != nil {
			h.refusal = err
			return err
		}
	}
	for range maxStarts {
		if err = h.master.look(); err != nil {
			if !want.Connected {
				return protocol.Coded(wire.CodeNeedConnection, err)
			}
			return protocol.Coded(protocol.CodeSSHOptions, err)
		}
		if !m.makeRoom() {
			return protocol.Coded(protocol.CodeNoDescriptors, errors.New("the controller's limit on open files allows no more links"))
		}
		if h.link, err = m.start(h.master, want.Host); !errors.Is(err, errBrokenOff) {
			break
		}
	}
	if errors.Is(err, syscall.EMFILE) {
		return protocol.Coded(protocol.CodeNoDescriptors, err)
	}
	h.refusal = err
	return err
}

// makeRoom closes the link that has been idle for longest, if there are too many.
func (m *Manager) makeRoom() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.links) < m.maxLinks {
		return true
	}
	var oldest *link
	oldestUse := time.Now()
	for l := range m.links {
		if since, idle := l.idleSince(); idle && since.Before(oldestUse) {
			oldest, oldestUse = l, since
		}
	}
	if oldest != nil {
		oldest.retire()
		delete(m.links, oldest)
	}
	return oldest != nil
}

func (m *Manager) start(shared *master, name string) (*link, error) {
	session, err := startAgent(m.ctx, shared, m.builds())
	if err != nil {
		return nil, err
	}
	l, err := openLink(m.ctx, linkConfig{
		stream: session, idleTimeout: m.config.IdleTimeout, closing: shared.closing,
		probe: func(ctx context.Context) bool { return shared.session(ctx, "exit").Run() == nil },
		note: func(note protocol.Note) {
			if note.Kind == protocol.NoteCold { // the report then gives this host's reason
				note.Host, note.Route = name, protocol.RouteLink
			}
			m.config.Note(note)
		},
	})
	if err != nil {
		session.end()
		if errors.Is(err, io.EOF) {
			return nil, protocol.Coded(protocol.CodeAgentStart, fmt.Errorf("the agent did not start: %w", errBrokenOff))
		}
		return nil, brokeProtocol(err)
	}
	m.publish.Do(m.serveList)
	m.mu.Lock()
	m.links[l] = Info{Controller: m.config.Controller, Host: name, Address: shared.address}
	m.mu.Unlock()
	m.running.Go(func() {
		_ = l.run() // its tasks and its host get the cause from its context
		session.end()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.links, l)
	})
	return l, nil
}
