package agent

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"turbod/link/wire"
	"turbod/protocol"
)

// A request is one that the agent is serving.
type request struct {
	wire.Request
	*agent

	unread   chan struct{} // one token for each Output that the task has not taken
	password chan []byte
	gone     chan struct{} // closed when the task no longer waits
	runsOn   bool          // set before gone is closed
	released chan struct{} // closed when its command no longer depends on the agent
	release  func()
}

func (a *agent) newRequest() *request {
	released := make(chan struct{})
	return &request{
		agent: a, released: released, release: sync.OnceFunc(func() { close(released) }),
		unread: make(chan struct{}, wire.Window), password: make(chan []byte, 1), gone: make(chan struct{}),
	}
}

// control takes a frame about this request. It never blocks, and only one goroutine calls it.
func (r *request) control(kind protocol.Kind, data []byte) {
	switch kind {
	case wire.KindCredit:
		for range min(wire.Window/2, len(r.unread)) {
			<-r.unread
		}
	case wire.KindInput:
		if len(r.password) == 0 {
			r.password <- data
		}
	case wire.KindHangUp, wire.KindLeave:
		if !r.abandoned() {
			r.runsOn = kind == wire.KindLeave
			close(r.gone)
		}
	}
}

func (r *request) abandoned() bool {
	select {
	case <-r.gone:
		return true
	default:
		return false
	}
}

func (r *request) run() wire.Result {
	result := wire.Result{ID: r.ID}
	if r.MakeWay != "" {
		result.InTheWay = r.makeWay()
	} else if !r.Background && r.login.changed() {
		result.Stale = true
		return result
	}
	if err := r.perform(&result); err != nil {
		result.Error = err.Error()
		result.Error = result.Error[:min(len(result.Error), 1024)]
	}
	result.Removable = r.Scratch != "" && removable(r.Scratch)
	result.Home = r.login.home()
	return result
}

func (r *request) perform(result *wire.Result) (err error) {
	for _, chore := range r.Chores {
		if err := doChore(chore); err != nil {
			return err
		}
		result.Done++
	}
	switch {
	case r.Command != "":
		err = r.runCommand(result)
	case r.Standby != nil:
		r.standBy()
	case r.Fetch != "":
		result.Mode, err = r.fetch()
	}
	return err
}

// emit waits until the task has room for more output.
func (r *request) emit(data []byte, stderr bool) {
	select {
	case r.unread <- struct{}{}:
		r.out.hold(wire.KindOutput, wire.Output{ID: r.ID, Stderr: stderr}, data)
	case <-r.gone:
	}
}

func (r *request) fetch() (mode uint32, err error) {
	// Opening a pipe or a device could disturb it.
	info, err := os.Stat(r.Fetch)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() || info.Size() > wire.MaxFile {
		return 0, errors.New("not a small regular file")
	}
	file, err := os.OpenFile(r.Fetch, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	buffer := make([]byte, wire.MaxOutput)
	for total := 0; total <= wire.MaxFile; {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return uint32(info.Mode().Perm()), nil
		} else if err != nil {
			return 0, err
		}
		r.emit(buffer[:n], false)
		total += n
	}
	return 0, errors.New("the file is growing")
}
