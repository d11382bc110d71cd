package run

import (
	"bufio"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// Up to core 2.18 a local task has the user's terminal.
func TestALocalModuleCanPromptOnTheTerminal(t *testing.T) {
	t.Parallel()
	for _, way := range []harness.Way{harness.Stock, harness.Run} {
		for _, mode := range []string{"fork", "resident"}[:1+int(way)/2] {
			t.Run(way.String()+"/"+mode, func(t *testing.T) {
				t.Parallel()
				s := harness.NewSandbox(t)
				cmd, results := s.PlayCommand(harness.Playbook{Env: harness.Env(t, "old"), Way: way, Environ: []string{"TURBO_MODE=" + mode}, Tasks: `
- {name: before, shell: stty -g </dev/tty}
- {name: ask, command: "python3 -c 'import getpass; print(getpass.getpass(\"Word? \"))'"}
- shell: (sleep 1; echo lived > child) >/dev/null 2>&1 &
- {name: after, shell: "until [ -s child ]; do sleep 0.05; done; stty -g </dev/tty", timeout: 30}`})
				process, console := s.StartOnTerminal(cmd)
				screen := bufio.NewReader(console)
				_, err := screen.ReadString('?')
				require.NoError(t, err)
				_, err = console.WriteString("sesame\r")
				require.NoError(t, err)
				rest, _ := io.ReadAll(screen) // it ends in EIO
				report := s.ReadReport(results, process.Wait())
				require.Zero(t, report.Exit, "%s", rest)
				assert.Equal(t, "sesame", report.Task("ask").Result["stdout"])
				assert.NotContains(t, string(rest), "sesame")
				assert.Equal(t, report.Task("before").Result["stdout"], report.Task("after").Result["stdout"])
			})
		}
	}
}
