package run

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// noteSignals writes down each signal, and whether the wrapper sent it.
const noteSignals = `
import os, signal, sys
wanted = set(map(int, sys.argv[2:]))
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1] == "apart":
    os.setpgid(0, 0)
with open("seen", "w", buffering=1) as seen:
    print("ready", file=seen)
    while True:
        info = signal.sigwaitinfo(wanted)
        print(info.si_signo, "forwarded" if info.si_pid == os.getppid() else "direct", file=seen)
`

// witnessed reports whether a wrapper has its witness, which it starts just after the command.
func witnessed(wrapper int) bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", wrapper))
	return slices.ContainsFunc(lists, func(list string) bool {
		children, _ := os.ReadFile(list)
		return slices.ContainsFunc(strings.Fields(string(children)), func(pid string) bool {
			args, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			return strings.HasPrefix(string(args), "sh\x00")
		})
	})
}

func TestEachSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	const marker = syscall.SIGPWR // it is forwarded after any second copy, and taken after it too
	for where, fromGroup := range map[string]string{"together": "direct", "apart": "forwarded"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			s := harness.NewSandbox(t)
			args := []string{"run", harness.SystemPython, "-c", noteSignals, where}
			for _, sig := range append(signals, marker) {
				args = append(args, fmt.Sprint(int(sig)))
			}
			cmd := s.Command(harness.Turbod(t), args...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			process := s.Start(cmd)
			s.WaitFor("the command", func() bool { return s.Read("seen") != "" && witnessed(process.PID) })

			want := "ready\n"
			send := func(to int, sig syscall.Signal, how string) {
				require.NoError(t, syscall.Kill(to, sig))
				want += fmt.Sprintln(int(sig), how)
				s.WaitFor(sig.String(), func() bool { return strings.Count(s.Read("seen"), "\n") >= strings.Count(want, "\n") })
				require.Equal(t, want, s.Read("seen"))
			}
			for _, sig := range signals {
				send(-process.PID, sig, fromGroup)
				send(process.PID, marker, "forwarded")
				send(process.PID, sig, "forwarded")
			}
			process.Signal(syscall.SIGKILL)
			process.Wait()
		})
	}
}

func TestAnInterruptToTheJobLeavesNoDecryptedFile(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		const secret = "a secret of the vault"
		var exits []int
		for _, way := range []harness.Way{harness.Stock, harness.Run} {
			s := harness.NewSandbox(t)
			s.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", s.Write("password", "dummy"))
			s.Write("files/job.sh", "#!/bin/sh\n# "+secret+"\nrm \"$0\"\necho started >"+s.Path("ran")+"\nexec sleep 60\n")
			require.NoError(t, os.Chmod(s.Path("password"), 0o600))
			out := s.Run(s.Command(env.Program("ansible-vault"), "encrypt", "files/job.sh"))
			require.Zero(t, out.Exit, out)
			cmd, _ := s.PlayCommand(harness.Playbook{Env: env, Way: way, Tasks: "- script: job.sh"})
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			process := s.Start(cmd)
			s.WaitFor("the script to start", func() bool { return s.Read("ran") != "" })
			require.NoError(t, syscall.Kill(-process.PID, syscall.SIGINT))
			exits = append(exits, process.Wait().Exit)

			_ = filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					assert.NotContains(t, s.Read(path), secret, "%s: %s", way, path)
				}
				return nil
			})
		}
		assert.Equal(t, []int{99, 99}, exits)
	})
}

func TestTheCommandInheritsTheShellsDescriptorsAndLimits(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("given", "through 7\n")
	inherited := func(wrapper ...string) string {
		const look = `cat <&7; ls /proc/$$/fd; ulimit -Sn; umask; grep SigBlk /proc/self/status; kill -HUP $$; echo survived`
		args := append([]string{"-c", `ulimit -Sn 300; umask 027; trap "" HUP; exec "$@" 3</dev/null 7<given`, "sh"}, wrapper...)
		out := s.Run(s.Command("sh", append(args, "sh", "-c", look)...))
		require.Zero(t, out.Exit, out)
		return out.Stdout
	}
	assert.Equal(t, inherited(), inherited(harness.Turbod(t), "run"))
}

// oddSignals becomes its arguments with most signals ignored, and some blocked.
const oddSignals = `
import os, signal, sys
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGUSR2, signal.SIGALRM}:
    signal.signal(number, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGQUIT, signal.SIGALRM, signal.SIGSEGV, signal.SIGRTMAX})
os.execvp(sys.argv[1], sys.argv[1:])
`

func TestIgnoredAndBlockedSignalsPassThroughBothPrograms(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Setenv("TURBO_PYTHON", harness.SystemPython)
	under := func(argv ...string) harness.Output {
		return s.Run(s.Command(harness.SystemPython, append([]string{"-c", oddSignals}, argv...)...))
	}
	look := []string{"grep", "^Sig[BI]", "/proc/self/status"}
	want := under(look...).Stdout
	require.Contains(t, want, "SigBlk:\t8000000000002404")
	assert.Equal(t, want, under(append([]string{harness.Turbod(t), "run"}, look...)...).Stdout)
	assert.Equal(t, want, under(append([]string{harness.Client(t), "-c", "import os, sys; os.execvp('grep', sys.argv[1:])"}, look...)...).Stdout)
	assert.Equal(t, 7, under(harness.Turbod(t), "run", "sh", "-c", "exit 7").Exit, "although CHLD is ignored")
	assert.Equal(t, 126, under(harness.Turbod(t), "run", s.Write("garbage", "\x00")).Exit)
}

func TestAModuleSurvivesASignalThatTheShellIgnored(t *testing.T) {
	t.Parallel()
	results := map[harness.Way]any{}
	for _, way := range []harness.Way{harness.Stock, harness.Interpreter, harness.Run} {
		s := harness.NewSandbox(t)
		cmd, _ := s.PlayCommand(harness.Playbook{Env: harness.Env(t, "old"), Way: way, Tasks: `
- shell: kill -TERM 0; kill -QUIT 0; grep SigIgn /proc/self/status >{{ playbook_dir }}/survived`})
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap "" TERM QUIT; exec "$@"`, "sh"}, cmd.Args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		out := s.Run(cmd)
		require.Zero(t, out.Exit, out)
		results[way] = s.Read("survived")
		assert.Equal(t, results[harness.Stock], results[way], way)
	}
	assert.Contains(t, results[harness.Stock], "4004")
}
