package unforked

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// The debugger shows the task and the variables that the main process kept, and runs them again.
var debuggerSession = []string{
	"p task.args, task.connection, sorted(task_vars), task_vars['members'], host.vars, host.groups", "task_vars['wanted'] = 1", "redo",
	"p task.args, sorted(task_vars)", "task.args['that'] = True", "task_vars['ansible_facts']['tree']['leaves'].append(2)", "redo",
}

func TestPromptsAndTheDebugger(t *testing.T) {
	t.Parallel()
	checkTerminal(t, harness.Env(t, "new"))
}

func checkTerminal(t *testing.T, env harness.Environment) {
	under(t, strategies, func(t *testing.T, strategy string) {
		book := harness.Playbook{Env: env, Plays: plays(t, "terminal.yml"), Environ: []string{"ANSIBLE_NOCOLOR=1", "TERM=dumb"}}
		stock, _ := scenario{Playbook: book, strategy: strategy, drive: converse(t)}.check(t, 0)
		assert.Contains(t, strings.Join(stock.stdout, "\n"), "'playbook_dir'", "the debugger showed no variables")
	})
}

// converse answers the prompts of terminal.yml. Its output is the screen, up to the pause.
func converse(t *testing.T) func(*harness.Sandbox, *exec.Cmd) harness.Output {
	return func(s *harness.Sandbox, cmd *exec.Cmd) harness.Output {
		process, console := s.StartOnTerminal(cmd)
		var screen []byte
		await := func(prompt string) {
			for from, one := len(screen), []byte{0}; !strings.HasSuffix(string(screen[from:]), prompt); screen = append(screen, one[0]) {
				_, err := console.Read(one)
				require.NoError(t, err, "waiting for %q after:\n%s", prompt, screen)
			}
		}
		answer := func(prompt, line string) {
			await(prompt)
			_, err := console.WriteString(line + "\r")
			require.NoError(t, err)
		}
		answer("Colour: ", "green")
		for _, line := range debuggerSession {
			answer("(debug)> ", line)
		}
		await("Word (output is hidden):")
		go func() { _, _ = io.Copy(io.Discard, console) }()
		// Just after its prompt, pause discards what has been typed.
		for {
			_, _ = console.WriteString("sesame\r")
			select {
			case <-process.Done():
				return harness.Output{Stdout: string(screen), Exit: process.Wait().Exit}
			case <-time.After(200 * time.Millisecond):
			}
		}
	}
}
