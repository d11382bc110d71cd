//go:build backends

package remote

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// noexec hardens every place that the host's users can write.
const noexec = `mount --bind /var/tmp /var/tmp; for dir in /tmp /var/tmp /home /dev/shm /run; do mount -o remount,bind,noexec $dir; done`

// whoRuns shows each turbod process's user and program.
const whoRuns = `for p in /proc/[0-9]*; do user=$(stat -c %U $p) && exe=$(readlink $p/exe) && case $exe in */turbo*) echo $user $exe;; esac; done | sort -u`

// install puts the programs of one build in a directory of the host, as root.
func (s *site) install(bin, dir string) {
	s.t.Helper()
	require.Zero(s.t, s.Run(s.Command("install", "-D", "-t", s.host.Path(dir), bin+"/turbod", bin+"/turbo-client")).Exit)
}

func TestAHardenedHostRunsWarmAfterTheRole(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, true)
		s.shell(noexec + "; mount -t tmpfs -o mode=755 tmpfs /usr/local/bin")
		const tasks = `
- {name: login, command: "echo {{ ansible_python_interpreter | default('unset') }}"}
- {name: app, ping: , become: true, become_user: app}
- {name: root, shell: '` + whoRuns + `', become: true}
`
		book := harness.Playbook{Env: env, Pipelining: true, Environ: []string{"TURBO_STRICT=0"}, Tasks: `
- include_role: {name: turbod.core.install, apply: {become: true}}
  vars: {turbod_set_interpreter: false}
- environment: {TURBO_STRICT: 1}
  block:` + strings.ReplaceAll(tasks, "\n-", "\n  -")}
		played := s.succeed(book)
		assert.Equal(t, 3, s.report().CallsWarm, "the role's own run goes on warm")
		assert.Equal(t, "unset", played.Task("login").Result["stdout"])
		s.shell("touch -d @1000 /usr/local/bin")

		played = s.succeed(harness.Playbook{Env: env, Inventory: s.line("web", "deploy") + s.line("direct", "root"), Tasks: tasks})
		s.assertWarm(6)
		running := played.All("root")[1].Result["stdout"].(string)
		assert.Contains(t, running, "root /usr/local/bin/turbod")
		assert.Regexp(t, `\A(\w+ /usr/local/bin/turbo\S+\n)+\z`, running+"\n")
		assert.Equal(t, "755 root\n1000", s.shell("find /usr/local/bin -printf '%m %u\n' | sort -u; stat -c %Y /usr/local/bin"))
		assert.Empty(t, s.agentFiles())
	})
}

func TestTheAgentRunsFromTheSafestPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell("mount -t tmpfs -o mode=755 tmpfs /usr/local/bin; mount -t tmpfs -o mode=755 tmpfs /srv")
	book := harness.Playbook{Pipelining: true, Tasks: "- {name: agent, shell: \"pgrep -a -u $USER -f '[t]urbod agent'\"}"}
	for _, dir := range []string{"/srv/turbod-agent/bin", "/srv/open/bin", "/srv/foreign", "/srv/other", "/srv/v1", "/home/app/.local/bin"} {
		s.install(harness.Bin(t), dir)
	}
	s.install(harness.Bin(t), "/usr/local/bin")
	s.shell(`mkdir /srv/turbod-agent/lib /srv/linked; touch -d '30 days ago' /srv/turbod-agent/lib; ln -s ../v1/turbod /srv/linked
		chmod 777 /srv/open; chown guarded /srv/foreign/turbo-client; chown -R app /home/app; install -d -o deploy /srv/deploys
		# Of the same size, but not the same program.
		for dir in /srv/other /usr/local/bin; do dd if=/dev/zero of=$dir/turbo-client bs=8k count=1 conv=notrunc status=none; done`)

	runs := map[string][3]string{ // user, turbod_agent_dir, and where the agent runs from
		"default": {"deploy", "", "/var/tmp/turbod-agent-"},
		"prefix":  {"deploy", "/srv/turbod-agent/", "/srv/turbod-agent/bin/turbod"},
		"linked":  {"deploy", "/srv/linked", "/srv/v1/turbod"},
		"own":     {"app", "~/.local/bin", "/home/app/.local/bin/turbod"},
		"made":    {"deploy", "/srv/deploys/it's a $(place)/x", "/srv/deploys/it's a $(place)/x/turbod-agent-"},
	}
	refused := map[string][2]string{
		"open":    {"/srv/open", "/srv/open/bin, which turbod_agent_dir names, can be changed by others"},
		"foreign": {"/srv/foreign", "can be changed by others"},
		"other":   {"/srv/other", "holds another build"},
		"theirs":  {"/home/app/agents", "can be changed by other users"},
		"closed":  {"/srv/new", "/usr/local/bin holds another build of turbod; /srv/new/turbod-agent-"},
	}
	add := func(name, user, dir string) {
		book.Inventory += s.line(name, user, `turbod_agent_dir="`+dir+`"`)
	}
	for name, run := range runs {
		add(name, run[0], run[1])
	}
	for name, refusal := range refused {
		add(name, "deploy", refusal[0])
	}
	add("relative", "deploy", "agents")
	played := s.play(book)
	r := s.report()
	for _, task := range played.All("agent") {
		if run, ok := runs[task.Host]; ok {
			assert.Contains(t, task.Result["stdout"], " "+run[2], "%s: %+v", task.Host, r.Hosts[task.Host])
		} else if task.Host == "relative" {
			assert.Contains(t, task.Result["msg"], "turbod_agent_dir is not valid")
		}
	}
	assert.Equal(t, len(runs), r.CallsWarm, "%+v", r.Cold)
	for name, refusal := range refused {
		assert.Equal(t, protocol.CodeAgentInstall, r.Hosts[name].Code, name)
		assert.Contains(t, r.Hosts[name].Reason, refusal[1])
	}
	assert.Equal(t, "bin\nlib", s.shell("ls /srv/turbod-agent"), "nothing beside an install is pruned")

	// Root's install beats an upload that is there already.
	s.install(harness.Bin(t), "/usr/local/bin")
	book.Inventory = s.line("web", "deploy")
	assert.Regexp(t, `\A\d+ /usr/local/bin/turbod agent \S+\z`, s.succeed(book).Task("agent").Result["stdout"])
}
