package main

import (
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// unused are the signals that Python ignores anyway, and the two that libc keeps for itself.
const unused = 1<<(unix.SIGPIPE-1) | 1<<(unix.SIGXFSZ-1) | 3<<31

// dispositions are the signals that a cold module would start with ignored and blocked. Bit 0 is signal 1.
type dispositions struct{ ignored, blocked uint64 }

// readDispositions takes a briefing's lines. Without those it has only what Go's runtime has left
// as it found it: an ignored HUP or INT, and the blocking of signals that would not end us.
func readDispositions(told string) (d dispositions) {
	var mask unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &mask)
	d.blocked = mask.Val[0]
	for _, sig := range []syscall.Signal{unix.SIGHUP, unix.SIGINT} {
		if signal.Ignored(sig) {
			d.ignored |= 1 << (sig - 1)
		}
	}
	words := strings.Fields(told)
	for i := 1; i < len(words); i++ {
		switch set, _ := strconv.ParseUint(words[i], 16, 64); words[i-1] {
		case "SigIgn:":
			d.ignored = set
		case "SigBlk:":
			d.blocked = set
		}
	}
	d.ignored &^= unused
	for sig := range syscall.Signal(64) {
		if d.ignored&(1<<sig) != 0 {
			signal.Ignore(sig + 1) // which an exec keeps
		}
	}
	return d
}

// restoreMask prepares this thread for an exec.
func (d dispositions) restoreMask() {
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{d.blocked}}, nil)
}
