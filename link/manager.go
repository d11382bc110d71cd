// Package link is the helper's end of "turbod run --ssh" and "--containers". It keeps one long-lived session, a
// link, to each host of a run, with an agent at its far end, and carries tasks' commands and files
// over it. Package agent is that far end, and package wire has the messages.
//
// A Manager has a host for each set of connection options. A host has a carrier (carrier.go), which is
// the master that Ansible's own ssh left running (ssh.go) or a container's tool (container.go), and a
// link that is one session on it (start.go, link.go). Each of Ansible's forks connects to the Manager as a task (task.go).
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
	"sync/atomic"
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
	began    time.Time
	sentinel sentinel
	// How many tasks are connected, and how many of them wait for an answer.
	tasks, requests atomic.Int64
	vacated         atomic.Int64 // how often all containers have been left

	mu     sync.Mutex // never held while taking host.mu
	closed bool
	hosts  map[string]*host
	links  map[*link]Info
}

// A host is one set of connection options.
type host struct {
	mu           sync.Mutex // held while its link opens
	carrier      carrier
	reached      bool // by this carrier
	link         *link
	refusal      error // why it gets no link; tried again only once a known carrier is no longer current
	builtins     int   // the builtin plugin's operations that are under way
	linkBlockers int   // tasks that need the host to be without a link
}

// NewManager does no work until the first task comes.
func NewManager(config Config) *Manager {
	config.IdleTimeout = max(config.IdleTimeout, minIdleTimeout)
	m := &Manager{config: config, began: time.Now(), hosts: map[string]*host{}, links: map[*link]Info{}}
	m.builds = sync.OnceValue(func() map[string]*build { return findBuilds(config.Turbod, config.Client) })
	m.ctx, m.stop = context.WithCancel(context.Background())
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	m.maxLinks = max(1, (int(min(files.Cur, 1<<20))-reservedDescriptors)/descriptorsPerLink)
	return m
}

// Close ends every link and its session. Tasks that have outlived their controller finish first, as they
// would with ssh; if that takes long, it calls lingering.
func (m *Manager) Close(lingering func()) {
	notice := time.AfterFunc(lingerAfter, lingering)
	for lastBusy := time.Now(); m.tasks.Load() > 0 && time.Since(lastBusy) < closeTimeout; time.Sleep(5 * time.Millisecond) {
		if m.requests.Load() > 0 {
			lastBusy = time.Now()
		}
	}
	notice.Stop()
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	defer time.AfterFunc(closeTimeout, m.stop).Stop()
	endNow(m.linksWhere(func(*link) bool { return true }), wire.EndLink)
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

func (m *Manager) host(key string) *host {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hosts[key] == nil {
		m.hosts[key] = new(host)
	}
	return m.hosts[key]
}

func (m *Manager) linksWhere(chosen func(*link) bool) (links []*link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l := range m.links {
		if chosen(l) {
			links = append(links, l)
		}
	}
	return links
}

// attach returns the link that a task asks for, opening it if need be.
func (m *Manager) attach(want wire.Attach) (*link, error) {
	m.endLoggedOut(want.Host)
	h := m.host(want.Key)
	m.endOtherLinks(h, want.Container)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.linkBlockers > 0 {
		return nil, protocol.Coded(protocol.CodeMadeWay, errors.New("a task needs a file system or an account that turbod would keep busy"))
	}
	if l := h.link; l != nil {
		m.retireIfOutdated(l)
		if ready, open := l.attach(); open && !ready.Once {
			h.carrier.used(m, h)
			return l, nil
		}
		if why := context.Cause(l.ctx); errors.Is(why, protocol.ErrRefused) {
			h.refusal = brokeProtocol(why)
		}
		h.link = nil
	}
	if h.refusal != nil && (h.carrier == nil || h.carrier.current()) {
		return nil, h.refusal
	}
	// sshd may allow only one session at a time.
	endNow(m.linksWhere(func(l *link) bool { return l.config.host == h && l.isSpent() }), wire.EndSession)
	if err := m.open(h, want); err != nil {
		return nil, err
	}
	h.carrier.used(m, h)
	return h.link, nil
}

// retireIfOutdated retires a link if the plugin would no longer go its way.
func (m *Manager) retireIfOutdated(l *link) {
	if l.loggedOut() {
		l.retire(wire.EndLogin)
	} else if l.takesRequests() && l.config.carrier.reconfigured(m.ctx) {
		l.retire(wire.EndSession)
	}
}

func brokeProtocol(why error) error {
	return protocol.Coded(protocol.CodeAgentBroken, fmt.Errorf("the agent broke the protocol: %s", printable(why.Error())))
}

var errNeedCommand = protocol.Coded(wire.CodeNeedCommand, errors.New("the helper does not know the plugin's command line"))

func (m *Manager) open(h *host, want wire.Attach) (err error) {
	h.refusal = nil
	justConnected := h.carrier != nil && want.Connected && !h.reached
	if !justConnected && (h.carrier == nil || !h.carrier.current() || h.carrier.reconfigured(m.ctx)) {
		found, err := m.findCarrier(want)
		if errors.Is(err, errNeedCommand) {
			return err
		}
		if h.carrier, h.reached, h.refusal = found, false, err; err != nil {
			return err
		}
	}
	for range maxStarts {
		if err = h.carrier.reach(want.Connected); err != nil {
			return err
		}
		h.reached = true
		if !m.makeRoom() {
			return protocol.Coded(protocol.CodeNoDescriptors, errors.New("the controller's limit on open files allows no more links"))
		}
		if h.link, err = m.start(h, want.Host); !errors.Is(err, errBrokenOff) {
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
		oldest.retire(wire.EndLink)
		delete(m.links, oldest)
	}
	return oldest != nil
}

func (m *Manager) start(h *host, name string) (*link, error) {
	via := h.carrier
	session, err := via.startAgent(m.ctx, m.builds())
	if err != nil {
		return nil, err
	}
	l, err := openLink(m.ctx, linkConfig{
		host: h, carrier: via, name: name,
		stream: session, idleTimeout: m.config.IdleTimeout, route: via.route(),
		hostAnswers: func(ctx context.Context) bool { return answers(ctx, via) },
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
	m.links[l] = Info{Controller: m.config.Controller, Host: name, Address: via.route().address}
	m.mu.Unlock()
	m.running.Go(func() {
		_ = l.run() // its tasks and its host get the cause from its context
		l.exitStatus = session.end()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.links, l)
		close(l.gone)
	})
	return l, nil
}
