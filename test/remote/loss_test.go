//go:build backends

package remote

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const longTask = `- {name: long, shell: "echo ran >>/var/tmp/runs; until [ -e /var/tmp/go ]; do sleep 0.05; done", ignore_unreachable: true, vars: {volatile: [msg, exception]}}
`

func TestAHostThatGoesAwayIsUnreachableAndNothingRunsTwice(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		// reboot's stand-ins: its command ends with the connection, and the next boot has a new id.
		s.Write(s.host.Path("/etc/shutdown"), "#!/bin/sh\necho new >/var/tmp/boot; touch /var/tmp/rebooting; sleep 600\n")
		s.shell("echo old >/var/tmp/boot")
		_, wait := s.start(harness.Playbook{Pipelining: true, Tasks: longTask + gate("down") + `
- {name: while it is down, ping: , ignore_unreachable: true, vars: {volatile: [msg, exception]}}
` + gate("up") + `
- {name: wait, wait_for_connection: {timeout: 60}}
` + gate("cut") + `
- {name: after a cut, ping: }
- {name: reboot, reboot: {search_paths: [/etc], boot_time_command: cat /var/tmp/boot}, become: true}
- {name: after the reboot, ping: }
`})
		s.await(s.host.Path("/var/tmp/runs"))
		s.host.Stop()
		s.pass("down", func() {})
		s.pass("up", func() { require.NoError(t, s.host.Restart()) })
		s.pass("cut", func() {
			s.proxy.Cut()
			s.WaitFor("ssh to notice", func() bool { return len(s.onController("[mux]")) == 0 })
		})
		s.await(s.host.Path("/var/tmp/rebooting"))
		require.NoError(t, s.host.Restart())
		played := wait()
		assert.Equal(t, "ran", s.shell("cat /var/tmp/runs"))
		return played
	})
	assert.Equal(t, "unreachable", played.Task("long").Status)
	assert.Equal(t, "unreachable", played.Task("while it is down").Status)
	assert.Equal(t, true, played.Task("reboot").Result["rebooted"])
	assert.Equal(t, "ok", played.Task("after the reboot").Status)
	s.assertWarm(4)
}

func TestAHostThatRestartedUnseenGetsANewConnection(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		_, wait := s.start(harness.Playbook{Pipelining: true, Tasks: "- ping:\n" + gate("idle") + "- {name: after, ping: }"})
		s.pass("idle", func() {
			time.Sleep(7 * time.Second) // no machine restarts faster
			s.proxy.Forget()
		})
		return wait()
	})
	assert.Equal(t, "ok", played.Task("after").Status)
	s.assertWarm(2)
}

func TestSilenceIsJudgedBySSHAlone(t *testing.T) {
	t.Parallel()
	s, played := asStock(t, func(s *site) *harness.Report {
		_, wait := s.start(harness.Playbook{
			Pipelining: true, Tasks: "- ping:\n" + longTask,
			Inventory: s.line("patient", "deploy") +
				s.line("watchful", "app", "ansible_ssh_extra_args='-o ServerAliveInterval=3 -o ServerAliveCountMax=2'"),
		})
		s.shell("install -m 666 /dev/null /var/tmp/runs")
		s.WaitFor("both tasks", func() bool { return s.Read(s.host.Path("/var/tmp/runs")) == "ran\nran\n" })
		s.proxy.Freeze(true)
		time.Sleep(16 * time.Second) // longer than it takes to give up a stuck agent
		s.proxy.Freeze(false)
		s.shell("touch /var/tmp/go")
		return wait()
	})
	assert.Equal(t, map[string]string{"patient": "changed", "watchful": "unreachable"}, statuses(played.All("long")))
	s.assertWarm(3)
}

func TestNothingOfALinkOutlivesItsRun(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*site, *harness.Process){
		"Ctrl-C":          func(_ *site, run *harness.Process) { _ = syscall.Kill(-run.PID, syscall.SIGINT) },
		"a killed helper": func(s *site, _ *harness.Process) { s.onController(helperWords)[0].Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, true)
			run, wait := s.start(harness.Playbook{Environ: []string{"TURBO_STRICT=0"}, Tasks: longTask + "- {name: after, ping: }"})
			s.await(s.host.Path("/var/tmp/runs"))
			require.Len(t, s.onHost(agentWords), 1)
			end(s, run)
			played := wait()
			s.awaitNoLinks()
			s.WaitFor("the hang-up to end the module", func() bool { return len(s.onHost("/var/tmp/go")) == 0 })
			assert.Equal(t, "ran", s.shell("cat /var/tmp/runs"))
			if name == "a killed helper" {
				assert.Equal(t, "unreachable", played.Task("long").Status)
				assert.Equal(t, "ok", played.Task("after").Status)
			}
		})
	}
}

// Stock's module dies with its ssh, which only a signal to that one's process group kills.
func TestAModuleEndsWithAnsibleOnlyIfItWouldInStock(t *testing.T) {
	controller := func(s *site, run *harness.Process) (main harness.Proc, forks []harness.Proc) {
		all := slices.DeleteFunc(s.onController("bin/ansible-playbook"), func(p harness.Proc) bool { return p.Args[1] == "run" })
		main = all[slices.IndexFunc(all, func(p harness.Proc) bool { return p.Parent == run.PID || p.PID == run.PID })]
		return main, slices.DeleteFunc(all, func(p harness.Proc) bool { return p.Parent != main.PID })
	}
	eachCore(t, func(t *testing.T, env harness.Environment) {
		ownGroups := env.Core >= 19
		s := newSite(t, true)
		for _, c := range []struct {
			name     string
			end      func(*harness.Process)
			finishes bool
		}{
			{"KILL to the controller", func(run *harness.Process) { main, _ := controller(s, run); main.Signal(syscall.SIGKILL) }, true},
			{"TERM to the controller", func(run *harness.Process) { main, _ := controller(s, run); main.Signal(syscall.SIGTERM) }, !ownGroups},
			{"KILL to the group", func(run *harness.Process) { _ = syscall.Kill(-run.PID, syscall.SIGKILL) }, ownGroups},
			{"KILL to the task and the controller", func(run *harness.Process) {
				main, forks := controller(s, run)
				for _, p := range append(forks, main) {
					p.Signal(syscall.SIGKILL)
				}
			}, true},
		} {
			s.shell("rm -f /var/tmp/began /var/tmp/go /var/tmp/finished")
			run, _ := s.start(harness.Playbook{
				Env: env, Tasks: `- shell: "cd /var/tmp; touch began; until [ -e go ]; do sleep 0.05; done; touch finished"`,
			})
			s.await(s.host.Path("/var/tmp/began"))
			_, forks := controller(s, run)
			c.end(run)
			if !c.finishes {
				s.WaitFor("the hang-up after "+c.name, func() bool { return len(s.onHost("touch began")) == 0 })
			} else {
				time.Sleep(time.Second) // for a hang-up that must not come
				s.shell("touch /var/tmp/go")
				s.WaitFor("the module to finish after "+c.name, func() bool { return s.shell("find /var/tmp -name finished") != "" })
			}
			s.awaitNoLinks()
			for _, fork := range forks { // as in stock, one may wait for ever to report to its controller
				fork.Signal(syscall.SIGKILL)
			}
			<-run.Done()
		}
	})
}

func TestACommandIsSentAgainIfReconnectionRetriesAsks(t *testing.T) {
	t.Parallel()
	_, played := asStock(t, func(s *site) *harness.Report {
		_, wait := s.start(harness.Playbook{Inventory: s.line("web", "deploy", "ansible_ssh_retries=1"), Tasks: `
- ping:
- {name: cut, shell: "if mkdir /var/tmp/began; then sleep 600; fi; echo again", vars: {volatile: [stderr, stderr_lines]}}
- {name: after, ping: }
`})
		s.await(s.host.Path("/var/tmp/began"))
		s.proxy.Cut()
		return wait()
	})
	assert.Equal(t, "again", played.Task("cut").Result["stdout"])
}

// The quick size has room for fewer links than hosts.
func TestManyHostsFitTheLimitOnOpenFiles(t *testing.T) {
	t.Parallel()
	s, hosts := newSite(t, true), sized(12, 200)
	cmd, results := s.command(harness.Playbook{
		Inventory: s.line(fmt.Sprintf("h[1:%d]", hosts), "deploy"), Args: []string{"--forks", "4"},
		Environ: []string{"TURBO_TTL=10m"}, Tasks: "- ping:\n- ping:",
	})
	limited := s.Command("prlimit", append([]string{"--nofile=" + strconv.Itoa(sized(150, 1024))}, cmd.Args...)...)
	limited.Env = cmd.Env
	played := s.ReadReport(results, s.Run(limited))
	assert.Empty(t, played.Failed())
	assert.Len(t, played.Tasks, 2*hosts)
	s.assertWarm(2 * hosts)
	s.awaitNoLinks()
}

func TestALinkThatExpiresAsATaskArrivesLosesNothing(t *testing.T) {
	t.Parallel()
	s, calls := newSite(t, true), sized(3, 30)
	var inventory string
	for i := range 6 {
		inventory += s.line(fmt.Sprint("h", i), "deploy", fmt.Sprintf("gap=%.3f", 0.96+0.008*float64(i)))
	}
	s.succeed(harness.Playbook{
		Inventory: inventory, Environ: []string{"TURBO_TTL=1"},
		Tasks: fmt.Sprintf(`- {shell: "echo >>/var/tmp/runs", loop: "{{ range(%d) | list }}", loop_control: {pause: "{{ gap }}"}}`, calls),
	})
	assert.Len(t, s.Read(s.host.Path("/var/tmp/runs")), 6*calls)
	s.assertWarm(6 * calls)
}
