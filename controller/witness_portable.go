//go:build portable || !linux

package controller

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// witnessTimeout is for one that has been stopped.
const witnessTimeout = time.Second

// witnessLoop answers each line with an empty one. A trap breaks off a read, so the input has ended
// only if none ran. Then turbod run was killed, and the command must follow it.
const witnessLoop = `again=y; while [ "$again" ]; do again=; while read line; do echo; done; done; kill -9 %d`

// A witness tells a signal to the whole job from one to turbod run alone, which look the same to
// their receiver. It is an idle shell in the job, which prints the number of each one that it gets.
type witness struct {
	argv          []string
	command       int
	process       *os.Process // nil if it could not be started
	input, output *os.File
}

// startWitness gives it the command's arguments, so that "pkill -f" finds both or neither.
func startWitness(argv []string, command int) *witness {
	w := &witness{argv: argv, command: command}
	w.start()
	return w
}

func (w *witness) start() {
	var script strings.Builder
	for _, sig := range forwarded {
		fmt.Fprintf(&script, "trap 'echo %d; again=y' %[1]d; ", sig)
	}
	fmt.Fprintf(&script, witnessLoop, w.command)

	var theirs [2]*os.File
	var errIn, errOut error
	theirs[0], w.input, errIn = os.Pipe()
	w.output, theirs[1], errOut = os.Pipe()
	if w.process = nil; errIn == nil && errOut == nil {
		w.process, _ = os.StartProcess("/bin/sh", append([]string{"sh", "-c", script.String()}, w.argv...),
			&os.ProcAttr{Dir: "/", Env: []string{}, Files: []*os.File{theirs[0], theirs[1], nil}})
	}
	_, _ = theirs[0].Close(), theirs[1].Close()
}

// seen returns the signals that have been sent to the witness since it was last asked.
func (w *witness) seen() (signals []os.Signal) {
	_, _ = w.input.WriteString("\n")
	_ = w.output.SetReadDeadline(time.Now().Add(witnessTimeout))
	for lines := bufio.NewScanner(w.output); lines.Scan(); {
		number, err := strconv.Atoi(lines.Text())
		if err != nil {
			return signals
		}
		signals = append(signals, syscall.Signal(number))
	}
	if sig := w.stop(); sig > 0 { // it came before the traps were set
		signals = append(signals, sig)
	}
	w.start()
	return signals
}

// stop returns the signal of which it died.
func (w *witness) stop() (sig syscall.Signal) {
	if w.process != nil {
		_ = w.process.Kill() // before its input ends
		if state, err := w.process.Wait(); err == nil {
			sig = state.Sys().(syscall.WaitStatus).Signal()
		}
	}
	_, _ = w.input.Close(), w.output.Close()
	return sig
}
