//go:build backends

package remote

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// sudoLog has a letter for each entry: s for stock's command, t for the shortcut, in capitals if it was refused.
func (s *site) sudoLog() (letters string) {
	for line := range strings.Lines(s.shell("cat /var/log/sudo.log")) {
		letter := "s"
		if strings.Contains(line, "--turbod-shortcut") {
			letter = "t"
		}
		if !regexp.MustCompile(` deploy : (TTY|PWD)=`).MatchString(line) {
			letter = strings.ToUpper(letter)
		}
		letters += letter
	}
	return letters
}

// The login user cannot see into sudoers.d, and each edit there is made in place.
const shortcutTasks = `
- become: true
  block:
    - ping:
    - {shell: 'echo "$SUDO_COMMAND $A" | sed "s/SUCCESS-[a-z]*//; s/ansible-tmp-[0-9.-]*//"', environment: {A: "it's"}}
    - shell: echo 'deploy ALL=NOPASSWD:!/bin/sh *turbo-client*' >>/etc/sudoers.d/test
    - ping:
    - command: sh -c "sed /turbo-/d /etc/sudoers.d/test >/run/rules; cat /run/rules >/etc/sudoers.d/test"
    - ping:
    - ping:
    - shell: echo 'deploy ALL=NOPASSWD:!/bin/sh' >>/etc/sudoers.d/test
    - {ping: , ignore_errors: true}
`

func TestSudoStartsTheClientOnlyWhileNoRuleCouldRefuseIt(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		s, _ := asStock(t, func(s *site) *harness.Report {
			s.shell("chmod 750 /etc/sudoers.d")
			return s.succeed(harness.Playbook{Env: env, Tasks: shortcutTasks, Pipelining: env.Core < 19})
		})
		assert.Equal(t, "sttsssttS", s.sudoLog())
		s.assertWarm(8)
	})
}

func TestAShortcutThatFailsFailsNoTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, log string }{
		"a stranger's new file":    {"echo 'deploy ALL=NOPASSWD:!/bin/sh *turbo-client*' >/etc/sudoers.d/z", "stss"},
		"a stranger's hidden edit": {"echo 'deploy ALL=NOPASSWD:!/bin/sh *turbo-client*' >>/etc/sudoers.d/test", "stTss"},
		"a limit that Go dies of":  {"echo 'root - as 524288' >/etc/security/limits.d/root.conf", "sttss"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, true)
			s.shell("chmod 750 /etc/sudoers.d")
			const count = "- {shell: echo ran >>/run/count, become: true}\n"
			_, wait := s.start(harness.Playbook{Environ: []string{byDefault}, Pipelining: true, Tasks: count + count + gate("change") + count + count})
			s.pass("change", func() { s.shell(c.change) })
			assert.Zero(t, wait().Exit)
			assert.Equal(t, "4", s.shell("wc -l </run/count"))
			assert.Equal(t, c.log, s.sudoLog())
		})
	}
}
