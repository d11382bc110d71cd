package portable

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol/inherit"
	"turbod/reaper"
	"turbod/test/harness"
)

// noteSignals writes down each signal, and whether the wrapper sent it.
const noteSignals = `
import os, signal
wanted = signal.valid_signals()
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
with open("seen", "w", buffering=1) as seen:
    print("ready", file=seen)
    while True:
        info = signal.sigwaitinfo(wanted)
        print(info.si_signo, "forwarded" if info.si_pid == os.getppid() else "direct", file=seen)
`

// startJob returns once the command is ready, and the wrapper's shell has set its last trap.
func startJob(t *testing.T, s *harness.Sandbox) (wrapper *harness.Process, children []reaper.Process) {
	cmd := s.Command(turbod(t), "run", harness.SystemPython, "-c", noteSignals)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wrapper = s.Start(cmd)
	self, err := reaper.Look(wrapper.PID)
	require.NoError(t, err)
	s.WaitFor("the command and the witness", func() bool {
		children = self.Descendants()
		return s.Read("seen") != "" && slices.ContainsFunc(children, func(p reaper.Process) bool {
			var caught uint64
			_, _ = fmt.Sscanf(inherit.Look(p.PID).Field("SigCgt"), "%x", &caught)
			return slices.Contains(p.Args(), "sh") && caught&(1<<(syscall.SIGXCPU-1)) != 0
		})
	})
	return wrapper, children
}

func TestEachSignalArrivesOnceAndAKillEndsTheCommand(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	wrapper, children := startJob(t, s)
	want := "ready\n"
	send := func(to int, sig syscall.Signal, how string) {
		require.NoError(t, syscall.Kill(to, sig))
		want += fmt.Sprintln(int(sig), how)
		s.WaitFor(sig.String(), func() bool { return strings.Count(s.Read("seen"), "\n") >= strings.Count(want, "\n") })
		require.Equal(t, want, s.Read("seen"))
	}
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		send(-wrapper.PID, sig, "direct")
		send(wrapper.PID, syscall.SIGVTALRM, "forwarded") // it is forwarded after any second copy, and taken after it too
		send(wrapper.PID, sig, "forwarded")
	}
	wrapper.Signal(syscall.SIGKILL)
	for _, child := range children {
		s.WaitFor("the job to end", func() bool { _, alive := child.Look(); return !alive })
	}
	wrapper.Wait()
}

func TestTheWrapperEndsAsItsCommandDid(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	const status = "import subprocess, sys; print(subprocess.call(sys.argv[1:]))"
	for script, want := range map[string]string{
		"exit 7": "7", "kill -INT $$": "-2", "kill -KILL $$": "-9", "kill -USR1 $$": "-10", "ulimit -c 0; kill -SEGV $$": "-11",
	} {
		out := s.Run(s.Command(harness.SystemPython, "-c", status, turbod(t), "run", "sh", "-c", script))
		assert.Equal(t, want+"\n", out.Stdout+out.Stderr, script)
	}
}

func TestTheCommandIgnoresWhatNohupAndABackgroundJobDo(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	out := s.Run(s.Command("sh", "-c", `trap "" HUP INT; exec "$@"`, "sh", turbod(t), "run", "sh", "-c", "kill -HUP $$; kill -INT $$; echo survived"))
	assert.Equal(t, "survived\n", out.Stdout+out.Stderr)
}
