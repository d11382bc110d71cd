//go:build backends

package remote

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/hosts"
	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

// searchHost lists all that has our name among the files that a test host does not share, and our processes.
const searchHost = `find /var/tmp /tmp /home /run /root/.turbod-agent /root/.ansible -xdev -mindepth 1 -path /tmp/turbod-host-\* -prune -o -name '*turbo*' -print -prune 2>/dev/null | sort
pgrep -a -f '[/]turbo(d|-client) |[@][0-9]+/' || true`

// hosts runs "turbod hosts" on an inventory.
func (s *site) hosts(env harness.Environment, inventory string, args ...string) harness.Output {
	s.t.Helper()
	cmd := s.Command(harness.Turbod(s.t), append([]string{"hosts"}, append(args, "-i", s.Write("fleet", inventory))...)...)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(env.Python)+":/usr/bin:/bin", "ANSIBLE_FORKS=10",
		"ANSIBLE_INTERPRETER_PYTHON_FALLBACK="+harness.SystemPython)
	return s.Run(cmd)
}

// byHost reads the JSON of check or clean.
func byHost[T any](t *testing.T, out harness.Output, exit int) map[string]T {
	t.Helper()
	var rows []T
	var names []hosts.Status
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &rows), out)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &names))
	assert.Equal(t, exit, out.Exit, out)
	found := map[string]T{}
	for i, row := range rows {
		found[names[i].Host] = row
	}
	return found
}

// The host "sudo" is row U3: become in the inventory must not hide the login user's files.
func TestHostsLooksAfterAFleet(t *testing.T) {
	t.Parallel()
	s, env := newSite(t, true), harness.Env(t, "new")
	names := []string{"sudo", "noexec", "down"}
	for len(names) < sized(4, 20) {
		names = append(names, fmt.Sprint("web", len(names)))
	}
	fleet, inventory := map[string]*backend.Host{}, ""
	for _, name := range names {
		fleet[name] = backend.Must(t, backend.StartHost)
		line := fleet[name].InventoryLine(name, "deploy", fleet[name].Port)
		if name == "sudo" {
			line = strings.TrimSpace(line) + " ansible_become=true\n"
		}
		inventory += line
	}
	fleet["down"].Stop()
	delete(fleet, "down")
	onEach := func(script string) map[string]string {
		outputs := map[string]string{}
		for name, host := range fleet {
			out, err := host.Shell(script)
			require.NoError(t, err)
			outputs[name] = out
		}
		return outputs
	}
	_, err := fleet["noexec"].Shell(noexec)
	require.NoError(t, err)

	const snapshot = `find /var/tmp /tmp /home -xdev -path /tmp/turbod-host-\* -prune -o -printf '%p %C@\n' | sort; ls /run | grep turbod || true`
	before := onEach(snapshot)
	verdicts := byHost[hosts.Verdict](t, s.hosts(env, inventory, "check", "all", "--json"), 1)
	assert.Equal(t, before, onEach(snapshot), "check changes nothing")
	require.Len(t, verdicts, len(names))
	assert.Equal(t, hosts.Unreachable, verdicts["down"].State)
	assert.Contains(t, verdicts["down"].Reason, "Connection refused")

	s.play(harness.Playbook{Inventory: inventory, Pipelining: true, Environ: []string{"TURBO_TTL=10m"}, Tasks: `
- ping:
- {ping: , become_user: app, when: inventory_hostname == 'sudo'}
`})
	for name, found := range onEach(searchHost) {
		ran, verdict := s.report().Hosts[name], verdicts[name]
		if name == "noexec" {
			assert.Equal(t, hosts.Status{Host: name, State: hosts.Cold, Code: protocol.CodeAgentInstall, Reason: ran.Reason}, verdict.Status)
			continue
		}
		assert.Equal(t, []string{hosts.Warm, "to upload", "link"}, []string{verdict.State, verdict.Agent, ran.Route}, name)
		assert.Contains(t, found, verdict.Directory+"/turbod serve", "check foresaw the place")
	}

	logs := s.hosts(env, inventory, "logs", "sudo:web3:down")
	assert.Equal(t, 1, logs.Exit)
	for _, whose := range []string{"sudo +root", "sudo +app", "web3 +deploy"} {
		assert.Regexp(t, `(?m)^`+whose+` +20\S+Z +\d+ +start +ansible.builtin`, logs.Stdout)
	}
	assert.Contains(t, logs.Stderr, "turbod: down: unreachable")

	cleaned := byHost[hosts.Cleaning](t, s.hosts(env, inventory, "clean", "--json", "all"), 1)
	assert.Equal(t, hosts.Unreachable, cleaned["down"].State)
	for name, found := range onEach(searchHost) {
		assert.Empty(t, found, name)
		assert.Equal(t, hosts.Clean, cleaned[name].State, name)
		assert.Empty(t, cleaned[name].Left, name)
	}
	assert.Equal(t, 2, cleaned["sudo"].Ended)
}

func TestHostsCheckGivesEachReason(t *testing.T) {
	t.Parallel()
	s, env := newSite(t, true), harness.Env(t, "old")
	old, err := filepath.EvalSymlinks(harness.Env(t, "py3.7").Python)
	require.NoError(t, err)
	s.pose("bsd", "FreeBSD amd64")
	s.shell(`mount -t tmpfs -o mode=755 tmpfs /srv; chmod 700 /home/deploy; useradd -m squatted; install -d -o app /tmp/turbod-$(id -u squatted)
		printf '#!/bin/sh\necho "%% Invalid input"\n' >/etc/cli; chmod +x /etc/cli; useradd -m -s /etc/cli device`)
	s.install(harness.Bin(t), "/srv/it's here")
	want, inventory := map[string]string{}, "here ansible_connection=local\n"
	add := func(name, user, pattern string, variables ...string) {
		want[name], inventory = pattern, inventory+s.line(name, user, variables...)
	}
	add("installed", "deploy", "warm +agent installed in /srv/it's here", `turbod_agent_dir="/srv/{{ word }}"`, `word="it's here"`)
	add("password", "guarded", "warm +agent to upload in /var/tmp/", "ansible_become=true", "ansible_become_password="+backend.HostPassword)
	add("no_password", "guarded", "failed +become: .*password", "ansible_become=true")
	add("hidden", "deploy", "cold +client_unreachable: as app: ", "turbod_agent_dir=~/agents", "ansible_become=true", "ansible_become_user=app")
	add("squatted", "squatted", "cold +runtime_dir: ")
	add("old_python", "app", "cold +python_start: .* older than 3.8", "ansible_python_interpreter="+old)
	add("no_python", "app", "cold +python_start: .* does not run", "ansible_python_interpreter=/srv/python")
	add("unshared", "app", "cold +ssh_options: ", "ansible_ssh_args='-o ControlPath=none'")
	add("bsd", "bsd", "cold +unsupported_system: .*FreeBSD")
	add("device", "device", "failed +.*POSIX shell: % Invalid input")
	add("off", "app", "skipped +turbod_ssh is false", "turbod_ssh=no")
	add("mistyped", "app", "failed +.*turbod_agent_dir is not valid", "turbod_agent_dir=opt")
	want["here"] = "skipped +its connection is local"

	out := s.hosts(env, inventory, "check", "all", "--ssh-extra-args=-o ServerAliveInterval=30")
	require.Equal(t, 1, out.Exit, out)
	for name, pattern := range want {
		assert.Regexp(t, "(?m)^"+name+" +"+pattern, out.Stdout)
	}
	assert.Zero(t, s.hosts(env, inventory, "check", "installed:off").Exit)
	assert.Equal(t, 3, s.hosts(env, inventory, "check", "nothing").Exit)
	assert.Equal(t, 2, s.hosts(env, inventory, "check", "all", "--no-such-option").Exit)
	assert.Equal(t, 2, s.hosts(env, inventory, "clean", "all", "-m", "ping").Exit)
}

func TestHostsCleanTakesOnlyWhatIsOurs(t *testing.T) {
	t.Parallel()
	s, env := newSite(t, true), harness.Env(t, "new")
	web := s.line("web", "deploy")
	clean := func(exit int, args ...string) hosts.Cleaning {
		t.Helper()
		return byHost[hosts.Cleaning](t, s.hosts(env, web, append([]string{"clean", "all", "--json"}, args...)...), exit)["web"]
	}
	_, wait := s.start(harness.Playbook{Inventory: web + s.line("other", "guarded"), Pipelining: true, Environ: []string{"TURBO_TTL=10m"}, Tasks: `
- ping:
- name: long
  shell: touch /tmp/started; until [ -e /tmp/finish ]; do sleep 0.1; done
  become: true
  when: inventory_hostname == 'web'
`})
	s.await(s.host.Path("/tmp/started"))
	assert.Equal(t, hosts.Busy, clean(1, "--become").State)
	s.shell("touch /tmp/finish")
	assert.Zero(t, wait().Exit, "a running task is left to finish")
	s.awaitNoLinks()

	s.shell(`cd /home/deploy; base=/var/tmp/turbod-agent-$(id -u deploy) build=0123456789abcdef0123456789abcdef
		mkdir -p kept/$build $base/notes $base/upload.7; touch kept/turbod kept/a.b.log kept/$build/turbod $base/notes/turbod $base/upload.7/all
		ln -s $PWD/kept .turbod-agent; ln -s $PWD/kept $base/$build; cp /bin/sleep turbod; chown -hR deploy . $base
		ln -s $PWD/kept /tmp/turbod-$(id -u app); chown -h app /tmp/turbod-$(id -u app)`)
	s.Start(s.Command("nsenter", "--target", fmt.Sprint(s.host.InitPID()), "--mount", "--pid", "setpriv", "--reuid=deploy", "/home/deploy/turbod", "600"))
	s.WaitFor("a namesake to run", func() bool { return len(s.onHost("/home/deploy/turbod 600")) == 1 })
	before := s.shell(searchHost)
	dry := clean(0, "--check", "--become")
	assert.Equal(t, []any{true, 2, 3}, []any{dry.DryRun, dry.Ended, len(dry.Removed)}, "%+v", dry)
	assert.Equal(t, before, s.shell(searchHost))

	assert.Contains(t, strings.Join(clean(0).Left, "\n"), "/run/turbod-0 belongs to root, whom only --become reaches")
	assert.Regexp(t, `belongs to guarded, who has an agent.*\n.*no link has put there: 0123\w+ notes\z`, strings.Join(clean(0, "-b").Left, "\n"))
	assert.Equal(t, "3", s.shell("find /home/deploy/kept -type f ! -name '*.log' -o -name a.b.log | wc -l"))
	assert.Equal(t, "guarded\ndeploy", s.shell("ps -o user= -C turbod --sort=start_time"), "another login's daemon and a namesake run on")
	assert.Equal(t, "2", s.shell("test ! -e /run/turbod-0; find /var/tmp/turbod-agent-$(id -u guarded) -type f | wc -l"))
	s.host.Stop()
}
