//go:build !portable

package controller

import (
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/protocol/inherit"
)

// A witness tells a signal to the whole job from one to turbod run alone, which look
// the same to their receiver. It is an idle shell in the job, with the forwarded signals
// blocked, so that each one that is sent to it stays on show as pending.
type witness struct {
	argv    []string
	process *os.Process // nil if it could not be started
	input   *os.File    // the shell exits when this closes, however we end
}

// startWitness gives it the command's arguments, so that "pkill -f" finds both or neither.
func startWitness(argv []string, _ int) *witness {
	reader, writer, err := os.Pipe()
	if err != nil {
		return &witness{argv: argv}
	}
	defer func() { _ = reader.Close() }()

	runtime.LockOSThread() // a child has the mask of the thread that started it
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	for _, sig := range forwarded {
		blocked.Val[0] |= 1 << (sig.(syscall.Signal) - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()

	process, err := os.StartProcess("/bin/sh", append([]string{"sh", "-c", "read line"}, argv...),
		&os.ProcAttr{Dir: "/", Env: []string{}, Files: []*os.File{reader, nil, nil}})
	if err != nil {
		_ = writer.Close()
		return &witness{argv: argv}
	}
	return &witness{argv, process, writer}
}

// seen returns the signals that have been sent to the witness since it was last asked.
func (w *witness) seen() (signals []os.Signal) {
	if w.process == nil {
		return nil
	}
	pending, _ := strconv.ParseUint(inherit.Look(w.process.Pid).Field("ShdPnd"), 16, 64)
	for _, sig := range forwarded {
		if pending&(1<<(sig.(syscall.Signal)-1)) != 0 {
			signals = append(signals, sig)
		}
	}
	if len(signals) > 0 { // it cannot forget them
		old := *w
		*w = *startWitness(w.argv, 0)
		old.stop()
	}
	return signals
}

func (w *witness) stop() {
	if w.process != nil {
		_ = w.process.Kill() // it may be stopped
		_ = w.input.Close()
		_, _ = w.process.Wait()
	}
}
