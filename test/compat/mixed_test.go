package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestTwoBuildsOfOneSourceMix(t *testing.T) {
	t.Parallel()
	mix(t, today(t), build{"another build", harness.OtherBin(t), harness.Root(t)})
}

func mix(t *testing.T, first, second build) {
	t.Run("their daemons do not disturb each other", func(t *testing.T) { runSideBySide(t, first, second) })
	t.Run("replacing the programs in mid-play fails no task", func(t *testing.T) { replaceInMidPlay(t, first, second) })
}

// A daemon serves only its own build, so each starts its own.
func runSideBySide(t *testing.T, first, second build) {
	s := newSandbox(t)
	call := func(b build, word string) {
		out := b.start(t, s, "echo "+word+" | tee -a ran").Wait()
		require.Equal(t, word, out.JSON(t)["stdout"], out)
	}
	call(first, "one")
	call(second, "two")
	require.Len(t, s.Daemons(), 2)
	for _, line := range []string{"list", "inspect ansible.builtin", "logs ansible.builtin", "reload ansible.builtin", "stop ansible.builtin"} {
		out := second.turbod(s, strings.Fields(line)...)
		assert.Zero(t, out.Exit, out)
		assert.Contains(t, out.Stdout, "ansible.builtin", line)
	}

	s.WaitGone()
	call(first, "three")
	killed := s.Daemons()[0]
	killed.Signal(9)
	s.WaitGone()
	call(second, "four")
	assert.Zero(t, first.turbod(s, "kill", "--all").Exit)
	s.WaitGone()
	assert.Equal(t, "one\ntwo\nthree\nfour\n", s.Read("ran"))
}

// tasks each append their number to data/ran. Tasks in between take the place of %s.
const tasks = `
- shell: echo 1 >>{{ data }}/ran
%s
- shell: echo 2 >>{{ data }}/ran
- {shell: "echo 3 >>{{ data }}/ran", async: 120, poll: 1}
- shell: echo 4 >>{{ data }}/ran
`

func replaceInMidPlay(t *testing.T, first, second build) {
	// One at a time, as a package manager does, and with a task while they differ.
	replace := fmt.Sprintf(`- shell: cp %s/{{ item }} {{ sandbox }}/bin/new && mv {{ sandbox }}/bin/new {{ sandbox }}/bin/{{ item }}
  loop: [turbod, turbo-client]`, second.bin)
	for _, way := range []harness.Way{harness.Interpreter, harness.Run} {
		t.Run(way.String(), func(t *testing.T) {
			s := newSandbox(t)
			installed := first.install(t, s)
			book := harness.Playbook{Env: harness.Env(t, "old"), Way: way, Tasks: fmt.Sprintf(tasks, replace), Environ: []string{"TURBO_STRICT"}}
			if way == harness.Interpreter {
				book.Vars = map[string]any{"ansible_python_interpreter": installed.bin + "/turbo-client"}
			}
			cmd, _ := s.PlayCommand(book)
			if way == harness.Run {
				cmd.Path, cmd.Args[0] = installed.bin+"/turbod", installed.bin+"/turbod"
			}
			out := s.Run(cmd)
			require.Zero(t, out.Exit, out)
			assert.Equal(t, "1\n2\n3\n4\n", s.Read("data/ran"))

			assert.Zero(t, installed.start(t, s, "true").Wait().Exit, "the next call is warm")
		})
	}
}
