package run

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestStatusAndStreamsPassThrough(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	cmd := s.Command(harness.Turbod(t), "run", "sh", "-c", `cat; echo "$1 $TURBO_CLIENT" >&2; exit 42`, "sh", "--help")
	cmd.Stdin = strings.NewReader("in")
	out := s.Run(cmd)
	assert.Equal(t, []any{42, "in", "--help " + harness.Client(t) + "\n"}, []any{out.Exit, out.Stdout, out.Stderr})

	assert.Equal(t, syscall.SIGTERM, s.Turbod("run", "sh", "-c", "kill $$").Signal)
	out = s.Turbod("run", "no-such-command")
	assert.Equal(t, []any{127, "turbod: no-such-command: command not found\n"}, []any{out.Exit, out.Stderr})
	assert.Equal(t, 126, s.Turbod("run", s.Write("plain", "")).Exit)
	assert.Contains(t, s.Turbod("run").Stderr, "needs a command")

	process := s.Start(s.Command(harness.Turbod(t), "run", "sh", "-c", `trap 'exit 7' TERM; echo ready; while sleep 0.05; do :; done`))
	s.WaitFor("the command", func() bool { return process.Stdout() != "" })
	process.Signal(syscall.SIGTERM)
	assert.Equal(t, 7, process.Wait().Exit)

	left, err := os.ReadDir(s.Tmp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// playOnTerminal returns the last line on the screen too.
func playOnTerminal(t *testing.T, s *harness.Sandbox, cmd *exec.Cmd, results string) (*harness.Report, string) {
	t.Helper()
	process, console := s.StartOnTerminal(cmd)
	screen, _ := io.ReadAll(console) // it ends in EIO
	report := s.ReadReport(results, process.Wait())
	require.Zero(t, report.Exit, "%s", screen)
	lines := strings.Split(strings.TrimSpace(string(screen)), "\n")
	return report, lines[len(lines)-1]
}

func TestATypedInterruptArrivesOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	// TERM follows the same way as a forwarded INT would, so by then any second INT is in.
	process, console := s.StartOnTerminal(s.Command(harness.Turbod(t), "run", harness.SystemPython, "-c", `
import signal
wanted = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
with open("seen", "w", buffering=1) as seen:
    print("ready", file=seen)
    while (info := signal.sigwaitinfo(wanted)).si_signo == signal.SIGINT:
        print("forwarded" if info.si_pid else "typed", file=seen)
`))
	s.WaitFor("the command", func() bool { return s.Read("seen") != "" })
	_, err := console.WriteString("\x03")
	require.NoError(t, err)
	s.WaitFor("the interrupt", func() bool { return s.Read("seen") != "ready\n" })
	process.Signal(syscall.SIGTERM)
	assert.Zero(t, process.Wait().Exit)
	assert.Equal(t, "ready\ntyped\n", s.Read("seen"))
}

func TestATerminalGetsTheCounts(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "old")
	cmd, results := s.PlayCommand(harness.Playbook{Env: env, Way: harness.Run, Environ: []string{"TURBO_STRICT"}, Tasks: `
- {ping: {}, loop: [1, 2]}
- {ping: {}, vars: {ansible_python_interpreter: "` + harness.Client(t) + `"}, environment: {TURBO_PYTHON: "` + env.Python + `"}}
- {ping: {}, loop: [1, 2], environment: {TURBO_MODE: "off"}}
- {ping: {}, vars: {ansible_python_interpreter: "` + env.Python + ` -B"}}
`})
	_, last := playOnTerminal(t, s, cmd, results)
	assert.Equal(t, "turbod: 3 calls warm, 3 cold (2: TURBO_MODE is off; 1: the interpreter has arguments)", last)
}

func TestAdHocFindsTheRestOfAnInstalledCloudCommon(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Setenv("TURBO_TTL", "10m")
	out := s.Turbod("run", harness.Env(t, "old").Program("ansible"), "localhost", "-m", "cloud.common.turbo_demo")
	require.Zero(t, out.Exit, out)
	assert.Contains(t, out.Stdout, `"counter": 1`)
	assert.Equal(t, 1, calls(s))
	assert.Empty(t, s.OldTurboServers())
	assert.FileExists(t, harness.Env(t, "old").SitePackages()+"/ansible_collections/cloud/common/plugins/modules/turbo_demo.py")
}

func TestThePluginsAreKeptPrivatelyAndRepaired(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	hook := func(environ ...string) string {
		t.Helper()
		cmd := s.Command(harness.Turbod(t), "run", "sh", "-c", `echo "$ANSIBLE_VARS_PLUGINS"`)
		cmd.Env = s.Environ(environ...)
		out := s.Run(cmd)
		require.Equal(t, []any{0, ""}, []any{out.Exit, out.Stderr})
		return strings.TrimSpace(out.Stdout) + "/hook.py"
	}
	path := hook()
	assert.Contains(t, path, s.Dir+"/cache/plugins/")
	assert.Equal(t, "700\n", s.Run(s.Command("stat", "-c", "%a", s.Dir+"/cache/plugins")).Stdout)
	whole := s.Read(path)
	s.Write(path, "damaged")
	assert.Equal(t, whole, s.Read(hook()))

	require.NoError(t, os.Mkdir(s.Path("shared"), 0o700))
	require.NoError(t, os.Chmod(s.Path("shared"), 0o777))
	for _, unusable := range []string{"off", s.Write("file", ""), s.Path("a:b"), s.Path("$HOME"), s.Path("shared")} {
		assert.Contains(t, hook("TURBO_CACHE_DIR="+unusable, "TMPDIR=/nowhere"), s.RuntimeDir+"/plugins/", unusable)
	}
}

func TestItSaysWhichOfTwoAnsiblesRuns(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	own, other := s.Write("venv/ansible-playbook", "#!/bin/sh\necho own\n"), s.Write("other/ansible-playbook", "#!/bin/sh\necho other\n")
	require.Zero(t, s.Run(s.Command("cp", harness.Turbod(t), harness.Client(t), "venv")).Exit)
	run := func(path string) []string {
		s.Setenv("PATH", path)
		out := s.Run(s.Command(s.Path("venv/turbod"), "run", "ansible-playbook"))
		return []string{out.Stdout, out.Stderr}
	}
	assert.Equal(t, []string{"other\n", "turbod: running " + other + ", which is first on PATH, and not " + own + " beside turbod\n"}, run(s.Path("other")))
	assert.Equal(t, []string{"own\n", ""}, run(s.Path("venv")+":"+s.Path("other")))
	assert.Equal(t, []string{"own\n", ""}, run("/nowhere"))
}
