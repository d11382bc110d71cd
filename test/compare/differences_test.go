package compare

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/compare"
	"turbod/test/harness"
)

func TestPlantedDifferencesAreFoundAndTheUsersSetUpWorks(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkPlanted)
}

func checkPlanted(t *testing.T, env harness.Environment) {
	p := newProject(t, env)
	out := p.compare("--json", "ansible-playbook", "--", "planted.yml")
	v := p.verdict(out)
	assert.Equal(t, 1, out.Exit)
	assert.Equal(t, []string{
		"status: status", "status: result.changed", "value: result.size.bytes", "diff: result.results[0].diff.after",
	}, places(v))
	assert.Contains(t, v.Differences, compare.Difference{
		Place: compare.Place{Host: "localhost", Task: "status", Path: p.Path("planted.yml") + ":4", Field: "status"},
		Stock: new(any("ok")), Warm: new(any("changed")),
	})
	assert.Contains(t, v.Varying, compare.Place{Host: "localhost", Task: "varies", Path: p.Path("planted.yml") + ":9", Field: "result.msg"})
	assert.Equal(t, []int{6, 1, 2, 0}, []int{v.Results, v.Hosts, v.StockRuns, v.CallsNotWarm})
	assert.InEpsilon(t, v.StockSeconds/v.WarmSeconds, v.Ratio, 0.01)
	assert.NoFileExists(t, p.Path("written"))

	assert.Equal(t, 3, strings.Count(p.Read("callback.log"), "diff False\n"), "the user did not ask for diffs")
	assert.Equal(t, 3, strings.Count(p.Read("ansible.log"), "PLAY RECAP"))
	assert.NotContains(t, p.Read("ansible.log"), "+old line")
	assert.Equal(t, 1, strings.Count(p.Read("ansible.log"), "TASK [Gathering Facts]"), "later runs use the fact cache")
}

func TestEqualRunsNeedNoThirdAndSeeTheUsersEnvironment(t *testing.T) {
	t.Parallel()
	p := newProject(t, harness.Env(t, "new"))
	p.Setenv("ANSIBLE_GATHERING", "implicit")
	p.Setenv("PYTHONPATH", p.Path("own"))
	p.Write("own/sitecustomize.py", "import os\nos.environ['CUSTOMISED'] = 'yes'\n")
	p.Write("site.yml", `
- hosts: localhost
  gather_subset: [min]
  tasks:
    - {name: diff, copy: {content: text, dest: written}}
    - {command: touch ran, check_mode: false, when: false}
    - assert:
        that:
          - ansible_facts.env.PYTHONPATH == playbook_dir ~ '/own' and 'TURBO_COMPARE' not in ansible_facts.env
          - lookup('env', 'CUSTOMISED') == 'yes'
`)
	out := p.compare("ansible-playbook", "site.yml", "--diff")
	require.Zero(t, out.Exit, out)
	assert.Regexp(t, `^No difference in 4 results on 1 host.\n\d of \d module calls ran warm.\nStock took [\d.]+ s and warm [\d.]+ s: [\d.]+ times as fast.\n$`, out.Stdout)
	assert.Empty(t, out.Stderr, "there is no terminal for progress")
	assert.Equal(t, 2, strings.Count(p.Read("callback.log"), "diff True\n"))
}

func TestSecretsStayHidden(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, checkSecrets)
}

func checkSecrets(t *testing.T, env harness.Environment) {
	p := newProject(t, env)
	p.writeVaults()
	// Stock's own log would hold what debug prints, and the names of tasks.
	p.Write("ansible.cfg", "")
	cmd := p.command("--json", "ansible-playbook", "secrets.yml", "--vault-password-file", "password")
	p.Write("password", "#!/bin/sh\necho >> asked\necho "+vaultPassword+"\n")
	out := p.Run(cmd)
	v := p.verdict(out)
	assert.NotContains(t, out.Stdout+out.Stderr, "MARKED")
	shown := map[string]bool{}
	for _, d := range v.Differences {
		name, _, _ := strings.Cut(d.Task, "*")
		name, _, _ = strings.Cut(name, "$")
		shown[name] = shown[name] || !d.Hidden
	}
	// Where Ansible masks a value itself, or it is a key, there is nothing secret left to hide.
	assert.Subset(t, shown, map[string]bool{"no_log": false, "no_log item": false, "key": true, "parameter": true, "public": true}, out)
	assert.Len(t, shown, 9, out)
	assert.NotContains(t, out.Stdout, "eD1NQVJLRUQ", "in base64")
	assert.Equal(t, "\n", p.Read("asked"))
	p.assertNoSecretOnDisk("secrets.yml", "password")
}
