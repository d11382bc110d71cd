package link

import (
	"context"
	"errors"
	"io"
	"math"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"turbod/link/wire"
	"turbod/protocol"
)

var (
	// errUnsent means that the agent has none of a request, which may go another way.
	errUnsent = errors.New("the link has closed")
	errStuck  = errors.New("the agent has stopped answering, though the host has not")
)

// A link is the helper's end of one session with an agent. Everything that it reads comes from an
// untrusted machine: it is capped, checked, and only ever passed to the task that asked for it.
type link struct {
	config linkConfig
	conn   *protocol.Conn
	heard  atomic.Int64 // when a byte last arrived, as time since opened
	opened time.Time
	// ctx ends with the link, and its cause says why.
	ctx        context.Context
	end        context.CancelCauseFunc
	gone       chan struct{} // closed when its session has ended too
	exitStatus int           // of that session; set before gone is closed

	writing sync.Mutex // keeps packing and sending in one order; taken before mu
	packer  wire.Packer

	mu       sync.Mutex
	ready    wire.Ready
	streams  map[uint64]*stream
	requests uint64 // the last ID
	calls    uint64
	notes    int // how many more the agent may send
	lastUsed time.Time
	retired  bool // it takes no more requests, and ends with its last one
	ending   wire.Ending
	leaving  bool // it is ending now
}

type linkConfig struct {
	host        *host
	carrier     carrier
	name        string // the first inventory name that used it
	stream      io.ReadWriteCloser
	idleTimeout time.Duration
	route       route
	// hostAnswers reports whether the host runs a command in another session.
	hostAnswers func(context.Context) bool
	note        func(protocol.Note)
}

// A stream is one request's answers: Outputs, and then a Result.
type stream struct {
	id         uint64
	began      time.Time
	parents    []string
	background bool
	frames     chan answer // never blocks: the window bounds it
	taken      int         // only its task uses this

	unread    int  // under link.mu
	abandoned bool // nobody reads frames
}

type answer struct {
	output wire.Output
	data   []byte
	result *wire.Result
}

// openLink reads the agent's Hello. The caller must then call run.
func openLink(ctx context.Context, config linkConfig) (*link, error) {
	l := &link{config: config, opened: time.Now(), lastUsed: time.Now(), streams: map[uint64]*stream{}, gone: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(ctx)
	context.AfterFunc(l.ctx, func() { _ = config.stream.Close() })
	l.conn = protocol.NewConn(struct {
		io.Reader
		io.Writer
	}{l, config.stream})
	l.conn.Reserve = protocol.AtMost(wire.MaxFrame)
	defer time.AfterFunc(startTimeout, func() { l.end(errStuck) }).Stop()
	frame, err := l.conn.Read()
	if err == nil && frame.Kind != wire.KindHello {
		err = protocol.Refuse("its first frame is of kind %d", frame.Kind)
	}
	if err == nil {
		err = frame.Decode(&l.ready.Hello)
	}
	if err != nil {
		l.end(err)
		return nil, context.Cause(l.ctx)
	}
	l.ready.Closing = config.route.closing
	if config.route.isContainer {
		l.ending = wire.EndLogin
	}
	return l, nil
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.config.stream.Read(p)
	l.heard.Store(int64(time.Since(l.opened)))
	return n, err
}

func (l *link) silence() time.Duration { return time.Since(l.opened) - time.Duration(l.heard.Load()) }

// run returns why the link ended.
func (l *link) run() error {
	var watcher sync.WaitGroup
	watcher.Go(l.watch)
	for l.ctx.Err() == nil {
		frame, err := l.conn.Read()
		if err == nil {
			err = l.take(frame)
		}
		if err != nil {
			l.end(err)
		}
	}
	watcher.Wait()
	return context.Cause(l.ctx)
}

func (l *link) take(frame protocol.Frame) error {
	a := answer{data: frame.Data}
	switch frame.Kind {
	case protocol.KindWait:
		return nil
	case protocol.KindNote:
		return l.takeNote(frame)
	case wire.KindOutput:
		if err := frame.Decode(&a.output); err != nil {
			return err
		}
		return l.deliver(a.output.ID, a)
	case wire.KindResult:
		a.result = new(wire.Result)
		if err := frame.Decode(a.result); err != nil {
			return err
		}
		if a.result.Status < 0 || a.result.Status > 255 {
			return protocol.Refuse("%d is no exit status", a.result.Status)
		}
		a.result.Error, a.result.Mode = printable(a.result.Error), a.result.Mode&0o777
		return l.deliver(a.result.ID, a)
	}
	return protocol.Refuse("an agent sends no frame of kind %d", frame.Kind)
}

var hostNotes = []string{protocol.NoteWarm, protocol.NoteCold, protocol.NoteDegraded, protocol.NoteWarmup, protocol.NoteWaited}

func (l *link) takeNote(frame protocol.Frame) error {
	var note protocol.Note
	if err := frame.Decode(&note); err != nil {
		return err
	}
	l.mu.Lock()
	allowed := l.notes > 0 && slices.Contains(hostNotes, note.Kind)
	if allowed {
		l.notes--
	}
	l.mu.Unlock()
	if math.IsNaN(note.Seconds) || note.Seconds < 0 || note.Seconds > time.Hour.Seconds() {
		note.Seconds = 0
	}
	if allowed {
		l.config.note(protocol.Note{Kind: note.Kind, Code: printable(note.Code), Reason: printable(note.Reason), Seconds: note.Seconds})
	}
	return nil
}

func (l *link) deliver(id uint64, a answer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.streams[id]
	switch {
	case s == nil:
		return protocol.Refuse("it answers request %d, which is not open", id)
	case a.result != nil:
		l.finish(s, a.result)
	case s.unread == wire.Window:
		return protocol.Refuse("it sends more output than there is room for")
	default:
		s.unread++
	}
	if !s.abandoned && !s.background {
		s.frames <- a
	}
	l.settle()
	return nil
}

// finish learns from a result what later tasks need not ask.
func (l *link) finish(s *stream, result *wire.Result) {
	delete(l.streams, s.id)
	l.lastUsed, l.ready.Home = time.Now(), result.Home
	if result.Stale {
		l.retired, l.ending = true, max(l.ending, wire.EndSession)
	}
	if result.Error != "" {
		l.ready.Parents = nil
		return
	}
	for _, parent := range s.parents {
		if !slices.Contains(l.ready.Parents, parent) && len(l.ready.Parents) < maxParents {
			l.ready.Parents = append(l.ready.Parents, parent)
		}
	}
}

// attach restarts the idle timer, and reports whether the link takes requests.
func (l *link) attach() (wire.Ready, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastUsed = time.Now()
	return l.ready, !l.retired && l.ctx.Err() == nil
}

func (l *link) takesRequests() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.retired && l.ctx.Err() == nil
}

// isSpent reports whether the link will run no more commands.
func (l *link) isSpent() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.retired || l.ctx.Err() != nil || (l.ready.Once && l.calls > 0)
}

// send commits a request, unless it returns errUnsent.
func (l *link) send(request *wire.Request) (*stream, error) {
	s := &stream{began: time.Now(), frames: make(chan answer, wire.Window+1), background: request.Background}
	for _, chore := range request.Chores {
		if chore.Op == wire.OpMkdir {
			s.parents = append(s.parents, path.Dir(chore.Path))
		}
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	if l.ready.Once && l.calls > 0 && request.Command != "" {
		l.retireLocked(wire.EndSession)
	}
	if l.retired || l.ctx.Err() != nil {
		l.mu.Unlock()
		return nil, errUnsent
	}
	l.requests++
	s.id, request.ID = l.requests, l.requests
	l.streams[s.id] = s
	l.notes += notesPerRequest
	if request.Command != "" {
		l.calls++
	}
	l.mu.Unlock()
	data := l.packer.Pack(request)
	if err := l.conn.Write(wire.KindRequest, request, data); err != nil {
		l.end(errUnsent) // the agent does nothing with part of a frame
		return nil, errUnsent
	}
	return s, nil
}

// tell sends a frame about s. If that fails, so does the next read.
func (l *link) tell(s *stream, kind protocol.Kind, data []byte) {
	_ = l.conn.Write(kind, wire.Stream{ID: s.id}, data)
}

// took notes that the task has taken an Output, and gives the agent credit for each half window.
func (l *link) took(s *stream) {
	if s.taken++; s.taken%(wire.Window/2) == 0 {
		l.mu.Lock()
		s.unread -= wire.Window / 2
		l.mu.Unlock()
		l.tell(s, wire.KindCredit, nil)
	}
}

// abandon tells the agent, by kind, that nobody waits for s.
func (l *link) abandon(s *stream, kind protocol.Kind) {
	l.tell(s, kind, nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	s.abandoned = true
	l.settle()
}
