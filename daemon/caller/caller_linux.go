// Package caller asks the kernel about the process at the other end of a
// connection: who it is, and what a module that it started would inherit.
package caller

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"turbod/protocol/inherit"
)

// A Caller is the state of one process.
type Caller struct {
	Privileges inherit.Privileges
	Limits     Limits
	OOMScore   string
	Cwd        *os.File // for fchdir only; Close closes it
}

// Inspect reads process pid. cwd, if not empty, replaces its working directory. If the kernel
// hides the directory, the privileges are still worth comparing, so an error may come with a Caller.
func Inspect(pid int, cwd string) (c *Caller, err error) {
	process := inherit.Look(pid)
	if !process.Visible() {
		return nil, fmt.Errorf("cannot read /proc/%d/status", pid)
	}
	c = &Caller{Privileges: process.Privileges(), OOMScore: process.File("oom_score_adj")}
	if c.Limits, err = limitsOf(pid); err != nil {
		return c, err
	}
	c.Cwd, err = os.OpenFile(cmp.Or(cwd, fmt.Sprintf("/proc/%d/cwd", pid)), unix.O_PATH|unix.O_DIRECTORY, 0)
	return c, err
}

// Close releases what Inspect opened.
func (c *Caller) Close() {
	if c != nil && c.Cwd != nil {
		_ = c.Cwd.Close()
	}
}
