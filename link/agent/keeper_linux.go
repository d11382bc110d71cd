package agent

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"turbod/protocol/dial"
	"turbod/protocol/transient"
)

// reapTimeout is for daemons that have closed their sockets and are about to exit. What the tasks have
// left running never does.
const reapTimeout = 300 * time.Millisecond

// Keep runs the agent of a container with argv, and tidies up after it. It adopts and reaps the
// daemons, since a container's process 1 may not. programs are turbod and turbo-client, in memory.
func Keep(programs [2]*os.File, argv []string) error {
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", os.Getppid()))
	if err != nil {
		return fmt.Errorf("cannot read the environment of the container's shell: %w", err)
	}
	dial.HideDescriptors()
	_, _ = unix.Setsid() // a chroot's shell is the helper's child, and is killed with its group
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	agent, err := syscall.ForkExec("/proc/self/exe", argv, &syscall.ProcAttr{
		Env:   strings.FieldsFunc(string(environ), func(r rune) bool { return r == 0 }),
		Files: []uintptr{0, 1, 2, turbodFD: programs[0].Fd(), clientFD: programs[1].Fd()},
	})
	if err != nil {
		return fmt.Errorf("start the agent: %w", err)
	}
	_, _, _ = programs[0].Close(), programs[1].Close(), os.Chdir("/")

	agentEnded, allEnded := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(allEnded)
		for err := error(nil); !errors.Is(err, unix.ECHILD); {
			var pid int
			if pid, err = unix.Wait4(-1, nil, 0, nil); pid == agent {
				agent = 0
				close(agentEnded)
			}
		}
	}()
	<-agentEnded
	select {
	case <-allEnded:
	case <-time.After(reapTimeout):
	}
	transient.Sweep()
	return nil
}
