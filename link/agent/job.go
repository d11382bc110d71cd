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

// A job is one request.
type job struct {
	*wire.Request
	*agent

	unread   chan struct{} // one token for each Output that the task has not taken
	password chan []byte
	gone     chan struct{} // closed when the task no longer waits
	runsOn   bool          // set before gone is closed
	released chan struct{} // closed when its command no longer depends on the agent
	release  func()
}

func newJob(request *wire.Request, a *agent) *job {
	released := make(chan struct{})
	return &job{
		Request: request, agent: a, released: released, release: sync.OnceFunc(func() { close(released) }),
		unread: make(chan struct{}, wire.Window), password: make(chan []byte, 1), gone: make(chan struct{}),
	}
}

// control takes a frame about this job. It never blocks, and only one goroutine calls it.
func (j *job) control(kind protocol.Kind, data []byte) {
	switch kind {
	case wire.KindCredit:
		for range min(wire.Window/2, len(j.unread)) {
			<-j.unread
		}
	case wire.KindInput:
		if len(j.password) == 0 {
			j.password <- data
		}
	case wire.KindHangUp, wire.KindLeave:
		if !j.abandoned() {
			j.runsOn = kind == wire.KindLeave
			close(j.gone)
		}
	}
}

func (j *job) abandoned() bool {
	select {
	case <-j.gone:
		return true
	default:
		return false
	}
}

func (j *job) run() wire.Result {
	result := wire.Result{ID: j.ID}
	if j.MakeWay != "" {
		result.InTheWay = j.makeWay(j.Request)
	} else if !j.Background && j.login.changed() {
		result.Stale = true
		return result
	}
	if err := j.perform(&result); err != nil {
		result.Error = err.Error()
		result.Error = result.Error[:min(len(result.Error), 1024)]
	}
	result.Removable = j.Scratch != "" && removable(j.Scratch)
	result.Home = j.login.home()
	return result
}

func (j *job) perform(result *wire.Result) (err error) {
	for _, chore := range j.Chores {
		if err := doChore(chore); err != nil {
			return err
		}
		result.Done++
	}
	switch {
	case j.Command != "":
		result.Status, err = j.runCommand()
	case j.Standby != nil:
		j.standBy()
	case j.Fetch != "":
		result.Mode, err = j.fetch()
	}
	return err
}

// emit waits until the task has room for more output.
func (j *job) emit(data []byte, stderr bool) {
	select {
	case j.unread <- struct{}{}:
		j.out.hold(wire.KindOutput, wire.Output{ID: j.ID, Stderr: stderr}, data)
	case <-j.gone:
	}
}

func (j *job) fetch() (mode uint32, err error) {
	// Opening a pipe or a device could disturb it.
	info, err := os.Stat(j.Fetch)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() || info.Size() > wire.MaxFile {
		return 0, errors.New("not a small regular file")
	}
	file, err := os.OpenFile(j.Fetch, os.O_RDONLY|syscall.O_NONBLOCK, 0)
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
		j.emit(buffer[:n], false)
		total += n
	}
	return 0, errors.New("the file is growing")
}
