package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A daemon serves only its own build, so each starts its own.
func TestTwoBuildsDoNotDisturbEachOther(t *testing.T) {
	bothWays(t, func(t *testing.T, first, second build) {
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
	})
}

// tasks each append their number to data/ran. Tasks in between take the place of %s.
const tasks = `
- shell: echo 1 >>{{ data }}/ran
%s
- shell: echo 2 >>{{ data }}/ran
- {shell: "echo 3 >>{{ data }}/ran", async: 120, poll: 1}
- shell: echo 4 >>{{ data }}/ran
`

func TestReplacingTheProgramsInMidPlayFailsNoTask(t *testing.T) {
	bothWays(t, func(t *testing.T, first, second build) {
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
	})
}

// The release's manual gives one line of ansible.cfg and one host variable. A user may upgrade the
// collection or the programs first.
func TestSetUpWithoutTheWrapperKeepsWorking(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		collection, programs build
		hostVariable         bool
	}{{today(t), today(t), false}, {today(t), today(t), true}, {release(t), today(t), false}, {today(t), release(t), false}} {
		t.Run(fmt.Sprintf("collection of %s, programs of %s, host variable %t", c.collection.name, c.programs.name, c.hostVariable), func(t *testing.T) {
			t.Parallel()
			s, matched := newSandbox(t), c.collection == c.programs
			s.Write(s.Home+"/.ansible/collections/ansible_collections/README", "")
			require.Zero(t, s.Run(s.Command("cp", "-r", c.collection.source+"/collection/ansible_collections/turbod", s.Home+"/.ansible/collections/ansible_collections")).Exit)
			book := harness.Playbook{
				Env: harness.Env(t, "old"), Tasks: fmt.Sprintf(tasks, ""),
				Environ: []string{"PATH=" + c.programs.bin + ":/usr/bin:/bin", fmt.Sprint("TURBO_STRICT=", matched)},
			}
			if c.hostVariable {
				book.Vars = map[string]any{"ansible_connection": "turbod.core.local"}
			} else {
				s.Write("ansible.cfg", "[defaults]\nconnection_plugins = ~/.ansible/collections/ansible_collections/turbod/core/plugins/connection\n")
			}
			s.Play(book)
			assert.Equal(t, "1\n2\n3\n4\n", s.Read("data/ran"))
			if matched {
				require.Len(t, s.List(), 1)
				assert.GreaterOrEqual(t, s.List()[0].Calls, 4)
			}
		})
	}
}
