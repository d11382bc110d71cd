package compare

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// waysOut each hold, as a play's keywords, a way for a task to leave check mode.
var waysOut = map[string]string{
	"play":    "check_mode: false, tasks: [{command: touch ran}]",
	"role":    "roles: [{role: writing, check_mode: no}]",
	"block":   "tasks: [{block: [{command: touch ran}], rescue: [{command: touch ran}], check_mode: false, ignore_errors: true}]",
	"item":    `tasks: [{command: touch ran, check_mode: "{{ item }}", loop: [true, "no"]}]`,
	"include": `tasks: [{include_tasks: {file: "{{ 'roles/writing' }}/tasks/main.yml", apply: {check_mode: false}}}]`,
	"handler": "tasks: [{debug: {}, changed_when: true, notify: it}], handlers: [{name: it, raw: touch ran, check_mode: false}]",
}

func TestNoTaskLeavesCheckModeUnasked(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkWaysOut)
}

func checkWaysOut(t *testing.T, env harness.Environment) {
	p := newProject(t, env)
	for name, play := range waysOut {
		p.Write("site.yml", "- {hosts: localhost, gather_facts: false, "+play+"}\n")
		cmd := p.command("ansible-playbook", "site.yml")
		cmd.Stdin = strings.NewReader("yes\n") // not a terminal
		out := p.Run(cmd)
		assert.Equal(t, 2, out.Exit, name)
		assert.Regexp(t, `\.yml:1\) has check_mode: false.*\n.*add --yes`, out.Stderr, name)
		require.NoFileExists(t, p.Path("ran"), name)
	}
}

// converse types each answer when its question appears, and returns the screen.
func (p project) converse(args []string, dialogue ...string) (screen string, exit int) {
	p.t.Helper()
	process, console := p.StartOnTerminal(p.command(args...))
	buffer := make([]byte, 1)
	for ; len(dialogue) > 0; dialogue = dialogue[2:] {
		for from := len(screen); !strings.Contains(screen[from:], dialogue[0]); screen += string(buffer) {
			_, err := console.Read(buffer)
			require.NoError(p.t, err, "before %q, after:\n%s", dialogue[0], screen)
		}
		if dialogue[0] == "Proceed:" { // pause discards what is typed before its first read
			p.WaitFor("pause to read", func() bool { return slices.ContainsFunc(p.Processes(), pollsItsInput) })
		}
		_, err := console.WriteString(dialogue[1])
		require.NoError(p.t, err)
	}
	rest, _ := io.ReadAll(console) // it ends in EIO
	return screen + string(rest), process.Wait().Exit
}

func pollsItsInput(process harness.Proc) bool {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/0", process.PID))
	var position, flags int
	_, _ = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags)
	input, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", process.PID))
	return strings.HasPrefix(input, "/dev/pts/") && flags&syscall.O_NONBLOCK != 0
}

func TestEachQuestionIsAskedOnce(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkQuestions)
}

func checkQuestions(t *testing.T, env harness.Environment) {
	p := newProject(t, env)
	p.writeVaults()
	dialogue := []string{
		"SSH password: ", "MARKED-ssh\r", "BECOME password[defaults to SSH password]: ", "MARKED-become\r",
		"Vault password: ", vaultPassword + "\r", "Phrase: ", "MARKED-phrase\r", "Colour: ", "blue\r",
	}
	if env.Core >= 15 {
		dialogue = append(dialogue, "Proceed:", "go\r")
	}
	screen, exit := p.converse([]string{"ansible-playbook", "asking.yml", "-kK", "--ask-vault-pass"}, append(dialogue, "[y/N] ", "y\r")...)
	assert.Equal(t, 1, exit, screen)
	assert.Equal(t, strings.Repeat("blue 13 18 go\n", 3), p.Read("ran"))
	assert.Contains(t, screen, "warm run: result 1 of ")
	assert.Contains(t, screen, "localhost: typed  ("+p.Path("asking.yml")+":9)\r\n  result.said")
	assert.NotContains(t, screen, "MARKED")
	p.assertNoSecretOnDisk("secrets.yml")
}

func TestConsentIsNoUnlessGiven(t *testing.T) {
	t.Parallel()
	p := newProject(t, harness.Env(t, "old"))
	p.tasks("{shell: echo >> ran, check_mode: false}")
	for _, answer := range []string{"\r", "\x03"} {
		screen, exit := p.converse([]string{"ansible-playbook", "site.yml"}, "[y/N] ", answer)
		assert.Equal(t, 2, exit, screen)
		require.NoFileExists(t, p.Path("ran"))
	}
	out := p.compare("--yes", "--ssh=no", "ansible-playbook", "site.yml")
	assert.Zero(t, out.Exit, out)
	assert.Equal(t, "\n\n", p.Read("ran"))
}

func TestASignalEndsTheRunAndLeavesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, harness.Env(t, "old"))
	p.tasks(`{name: waiting, pause: {seconds: 600}}`)
	process := p.Start(p.command("ansible-playbook", "site.yml"))
	p.WaitFor("the task", func() bool {
		log, _ := os.ReadFile(p.Path("ansible.log"))
		return strings.Contains(string(log), "Pausing")
	})
	process.Signal(syscall.SIGTERM)
	out := process.Wait()
	assert.Equal(t, []any{2, "turbod: interrupted\n"}, []any{out.Exit, out.Stderr})
	p.WaitGone()
	p.assertNoSecretOnDisk("secrets.yml")
}

func TestWrappersCannotLoseCheckMode(t *testing.T) {
	t.Parallel()
	p := newProject(t, harness.Env(t, "old"))
	p.tasks("{command: touch ran}")
	program := p.env.Program("ansible-playbook")
	_, script, _ := strings.Cut(p.Read(program), "\n")
	for name, wrapper := range map[string]string{
		"pipx":  "#!" + p.env.Python + " -E\n" + script,
		"fixed": "#!/bin/sh\nexec " + program + " site.yml\n",
	} {
		out := p.compare(p.Write(name+"/ansible-playbook", wrapper), "site.yml")
		assert.Zero(t, out.Exit, out)
		require.NoFileExists(t, p.Path("ran"), name)
	}
}

func TestTroubleIsNamedAndRunsNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, harness.Env(t, "old"))
	p.tasks("{command: touch ran, check_mode: false}")
	p.Write("lost.yml", "- {hosts: all, gather_facts: false, tasks: [ping: ]}\n")
	p.Setenv("ANSIBLE_SSH_EXECUTABLE", p.Write("ssh", "#!/bin/sh\nexit 255\n"))
	p.Write("bare/ansible-playbook", "#!/bin/sh\nunset PYTHONPATH\nexec ansible-playbook \"$@\"\n")
	p.Write("moved/ansible-playbook", "#!"+p.env.Python+"\nfrom ansible.cli import CLI, playbook\ndel CLI._get_secret\nplaybook.main()\n")
	require.NoError(t, syscall.Mkfifo(p.Path("pipe"), 0o600))
	for args, want := range map[string]string{
		"":                                        "compare needs a command",
		"touch ran":                               "runs only ansible-playbook",
		"ansible localhost -a true":               "runs only ansible-playbook",
		"none/ansible-playbook site.yml":          "command not found",
		"bare/ansible-playbook site.yml":          "a wrapper must pass on PYTHONPATH",
		"moved/ansible-playbook site.yml":         "has changed CLI._get_secret",
		"ansible-playbook none.yml":               "the playbook: none.yml could not be found",
		"ansible-playbook site.yml -e":            "expected one argument",
		"ansible-playbook site.yml --syn":         "ran no task",
		"ansible-playbook site.yml -e @pipe":      "pipe can be read only once",
		"ansible-playbook lost.yml -i 127.0.0.1,": "reached no host",
		"ansible-playbook site.yml -e ansible_python_interpreter=" + harness.Client(t): "turbod is on in the stock run too",
	} {
		out := p.compare(append([]string{"--yes"}, strings.Fields(args)...)...)
		assert.Equal(t, []any{2, ""}, []any{out.Exit, out.Stdout}, args)
		assert.Contains(t, out.Stderr, want, args)
		require.NoFileExists(t, p.Path("ran"), args)
	}
	nested := p.Turbod("run", harness.Turbod(t), "compare", "--yes", "ansible-playbook", "site.yml")
	assert.Contains(t, nested.Stderr, "turbod is on in the stock run too")
}
