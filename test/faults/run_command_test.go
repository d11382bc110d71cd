package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

const runsCommands = `import os, selectors as real_selectors, subprocess as real_subprocess
from ansible.module_utils.basic import *
from ansible.module_utils import basic

module = AnsibleModule({})
copies, empty_waits = [], []
os.register_at_fork(before=lambda: copies.append(1))
state = "umask; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
plain = module.run_command(["/bin/sh", "-c", state])
copied = len(copies)


def end_between_the_two_polls(command):
    command.wait()
    answers = [command.returncode, None]
    command.poll = lambda: answers.pop() if len(answers) > 1 else answers[0]


def noting(select):
    def noted(self, timeout=None):
        if not self.get_map():
            empty_waits.append(1)
        return select(self, timeout)

    return noted


for kind in {real_selectors.PollSelector, real_selectors.DefaultSelector}:
    kind.select = noting(kind.select)
module.exit_json(
    plain=plain,
    masked=module.run_command(["/bin/sh", "-c", state], umask=0o027),
    failing=module.run_command(["/bin/sh", "-c", "exit 3"]),
    raced=module.run_command(["/bin/true"], before_communicate_callback=end_between_the_two_polls),
    genuine=[subprocess is real_subprocess, basic.selectors is real_selectors],
    copied=copied,
    empty_waits=len(empty_waits),
)
`

func TestRunCommandIsQuickerAndOtherwiseAsInStock(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play := func(way harness.Way) *harness.Report {
				s := harness.NewSandbox(t)
				s.Write("library/runs.py", runsCommands)
				return s.Play(harness.Playbook{
					Env: harness.Env(t, name), Way: way, Pipelining: true,
					Tasks: "- {name: runs, runs: {}, vars: {volatile: [copied, empty_waits]}}",
				})
			}
			stock, warm := play(harness.Stock), play(harness.Interpreter)
			assert.Empty(t, harness.Diff(stock, warm))
			assert.NotZero(t, stock.Task("runs").Result["empty_waits"], "this release has no such race")
			assert.Zero(t, warm.Task("runs").Result["empty_waits"])
			if name == "new" { // Older releases give Popen a function that is not plainly idle.
				assert.Zero(t, warm.Task("runs").Result["copied"])
			}
		})
	}
}
