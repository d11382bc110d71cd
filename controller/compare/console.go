package compare

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
)

// A console is the user's terminal, if there is one.
type console struct {
	in, out       *os.File
	shows, asks   bool
	progressWidth int
}

func newConsole(in, out *os.File) *console {
	isTerminal := func(f *os.File) bool {
		_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
		return err == nil
	}
	return &console{in: in, out: out, shows: isTerminal(out), asks: isTerminal(out) && isTerminal(in)}
}

// progress names no task, since a name may hold a secret that is not yet known as one.
func (c *console) progress(kind runKind, done, expected int) {
	if !c.shows {
		return
	}
	line := fmt.Sprintf("turbod: %s: result %d", kind, done)
	if done <= expected {
		line += fmt.Sprintf(" of %d", expected)
	}
	c.progressWidth = max(c.progressWidth, len(line))
	_, _ = fmt.Fprintf(c.out, "\r%-*s", c.progressWidth, line)
}

func (c *console) clear() {
	if c.progressWidth > 0 {
		_, _ = fmt.Fprintf(c.out, "\r%*s\r", c.progressWidth, "")
		c.progressWidth = 0
	}
}

// askConsent returns nil if tasks may leave check mode.
func (c *console) askConsent(ctx context.Context, task, path string) error {
	found := fmt.Sprintf("%q (%s) has check_mode: false, so it may change its host", task, eventlog.Printable(path))
	if !c.asks {
		return fmt.Errorf("%s\nit has not run; add --yes to let it, and any like it, run two or three times", found)
	}
	c.clear()
	_, _ = fmt.Fprintf(c.out, "turbod: %s.\nRun it, and any like it, two or three times? [y/N] ", found)
	answer := make(chan string, 1)
	go func() { // a read of a terminal cannot be cancelled; after an interrupt the process ends
		line, _ := bufio.NewReader(c.in).ReadString('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		if yes, _ := settings.ParseBool(line); yes {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("stopped; no task has left check mode")
}
