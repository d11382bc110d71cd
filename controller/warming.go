package controller

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/dial"
	"turbod/protocol/settings"
)

const maxWarmUps = 64 // that may wait; a controller asks for at most 32 for each play

// A warmUp has a daemon import a module before its task comes. Nothing of the payload runs.
type warmUp struct {
	protocol.WarmUp
	payload []byte
}

// A warmingQueue does all warming ahead. It takes the warm-ups one at a time, whichever daemons they
// are for, so that they leave the other cores to Ansible and import no SDK twice at once.
type warmingQueue struct {
	waiting chan warmUp
	stop    context.CancelFunc
	sender  sync.WaitGroup
}

// startWarming returns a queue that the caller must close. send does one warm-up, and reports
// whether the collection's other modules are worth one in that environment.
func startWarming(send func(context.Context, warmUp) bool) *warmingQueue {
	ctx, cancel := context.WithCancel(context.Background())
	q := &warmingQueue{waiting: make(chan warmUp, maxWarmUps), stop: cancel}
	q.sender.Go(func() {
		for enough := map[string]bool{}; ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case w := <-q.waiting:
				if payload, err := ansiballz.Parse(w.payload); err == nil && !slices.ContainsFunc(w.Sources, w.changed) {
					siblings := fmt.Sprintf("%q", append([]string{payload.Collection(), w.Python}, w.Env...))
					enough[siblings] = enough[siblings] || !send(ctx, w)
				}
			}
		}
	})
	return q
}

// add never waits. A warm-up that finds no room is left to its task.
func (q *warmingQueue) add(w warmUp) {
	select {
	case q.waiting <- w:
	default:
	}
}

// close interrupts the warm-up that is under way, and drops the rest.
func (q *warmingQueue) close() {
	q.stop()
	q.sender.Wait()
}

// changed reports whether the payload may have code that is no longer at source, which must not even be imported.
func (w warmUp) changed(source string) bool {
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return true
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		var info unix.Stat_t
		if err = unix.Stat(path, &info); err == nil && info.Ctim.Nano() >= w.Made {
			return fs.ErrInvalid
		}
		return err
	})
	return err != nil
}

// sendByClient has turbo-client make the call, because a daemon must see a caller like a task. Any
// failure is left for the task to meet and explain.
func sendByClient(ctx context.Context, w warmUp) (more bool) {
	client, err := dial.FindClient()
	calls, invalid := settings.Parse(w.Env)
	if err != nil || invalid != nil || !calls.WarmsAhead() {
		return false
	}
	program, argv := withFirstSignals(client, []string{client, "--turbod-warm", w.Python, w.Cwd, w.Run, w.Compiled})
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Env, cmd.Stdin = w.Env, bytes.NewReader(w.payload)
	return cmd.Run() == nil
}
