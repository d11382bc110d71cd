//go:build backends

package remote

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// The first play cannot pass its first task unless root's daemon warms a later module meanwhile.
const aheadPlays = `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - {command: "grep -E 'warmup.*builtin.edited' /run/turbod-0/ansible.builtin.log", register: found, until: found.rc == 0, retries: 60, delay: 1}
    - {skipped: , when: false}
    - {raw: "sed -i s/old/new/ {{ playbook_dir }}/library/edited.py", delegate_to: localhost, become: false}
    - {name: edited, edited: }
    - {slurp: {src: /etc/passwd}, become: false}
    - meta: end_play
    - {once: , run_once: true}
- hosts: nobody_at_all
  gather_facts: false
  become: true
  tasks:
    - stat: {path: /}
`

func TestAHostsDaemonWarmsThePlaysLaterModules(t *testing.T) {
	eachCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, true)
		for _, name := range []string{"edited", "once", "skipped"} {
			s.Install(harness.Module{Name: name, Source: "#!/usr/bin/python\nfrom ansible.module_utils.basic import AnsibleModule\n" +
				"AnsibleModule({}).exit_json(value='old')\n"})
		}
		played := s.succeed(harness.Playbook{Env: env, Plays: aheadPlays, Pipelining: strings.HasSuffix(env.Dir, "old")})
		assert.Equal(t, "new", played.Task("edited").Result["value"], "the task got the code from before the edit")
		var warmed []string
		for _, found := range regexp.MustCompile(`warmup.*?builtin\.(\w+)`).FindAllStringSubmatch(s.shell("cat /run/turbod-0/*.log"), -1) {
			warmed = append(warmed, found[1])
		}
		assert.Equal(t, []string{"command", "edited", "edited"}, warmed, "not a skipped task's, another user's, another host's or another play's")
		s.assertWarm(3)
	})
}

func TestWhatATaskChangesAfterTheWarmingReachesLaterModules(t *testing.T) {
	t.Parallel()
	module := func(imports string) string {
		return "#!/usr/bin/python\nfrom ansible.module_utils.basic import AnsibleModule\n" + imports + "\nAnsibleModule({}).exit_json(value=VALUE)\n"
	}
	s, played := asStock(t, func(s *site) *harness.Report {
		s.Install(harness.Module{Name: "acme.demo.first", Source: module("VALUE = 0")})
		s.Install(harness.Module{Name: "acme.demo.reader", Source: module("from ..module_utils.made import VALUE"), Utils: map[string]string{
			"made.py": "import os\nVALUE = open('/tmp/made').read() if os.path.exists('/tmp/made') else 'missing'\n",
		}})
		s.Install(harness.Module{Name: "acme.demo.importer", Source: module("from installed import VALUE")})
		warmed := "true"
		if s.linked {
			warmed = "grep -q importer /run/turbod-0/acme.demo.log"
		}
		return s.succeed(harness.Playbook{Args: []string{"--become"}, Vars: map[string]any{"warmed": warmed}, Tasks: `
- environment: {PYTHONPATH: /tmp/lib}
  block:
    - acme.demo.first:
    - raw: timeout 60 sh -c 'until {{ warmed }}; do sleep 0.1; done' && printf made >/tmp/made && mkdir /tmp/lib && echo VALUE=7 >/tmp/lib/installed.py
    - {name: reader, acme.demo.reader: }
    - {name: importer, acme.demo.importer: }
`})
	})
	assert.Equal(t, "made", played.Task("reader").Result["value"])
	assert.EqualValues(t, 7, played.Task("importer").Result["value"])
	s.assertWarm(3)
}
