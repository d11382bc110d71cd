//go:build backends

package containers

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

const everydayTasks = `
- name: surroundings
  shell: id; pwd; umask; ulimit -n; test -p /dev/stdin; echo $?; env | grep -v '^TURBO_\|^DOCKER_\|^SUDO_COMMAND' | sort
- {name: upload, copy: {src: /etc/debian_version, dest: /var/tmp/copy}, register: copied}
- name: has the source's time
  command: find /var/tmp/copy -newer /etc/passwd -printf new
- name: as root
  command: id
  become: true
- name: as another user
  shell: id; echo "$HOME"
  become: true
  become_user: app
  vars: {ansible_pipelining: true, ansible_shell_allow_world_readable_temp: true}
- name: killed
  shell: kill -9 $PPID
  ignore_errors: true
  vars: {volatile: [module_stderr]}
`

func TestEverydayTasksGiveStocksResultsAndLeaveNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, user, env string
		pipelining      bool
	}{
		{"podman", "deploy", "new", false},
		{"podman", "", "old", false},
		{"docker", "deploy", "new", true},
		{"docker", "", "old", false},
		{"chroot", "", "new", true},
		{"chroot", "", "old", false},
	} {
		t.Run(c.tool+","+cmp.Or(c.user, "root")+","+c.env, func(t *testing.T) {
			t.Parallel()
			book := harness.Playbook{Env: harness.Env(t, c.env), Pipelining: c.pipelining, Tasks: everydayTasks}
			stock, warm, results := scene{Playbook: book, tool: c.tool, user: c.user, options: "--workdir /var/log --env GIVEN='a b'"}.compare(t)
			assert.Contains(t, results.Task("as another user").Result["stdout"], "uid=2003(app)")
			assertAllWarm(t, warm, 7)
			if c.env == "new" && c.tool != "chroot" {
				assert.GreaterOrEqual(t, warm.report().TasksUnforked, 3)
			}
			assertNothingLeft(t, stock, warm)
		})
	}
}

func TestDockerAnswersBecomesPrompt(t *testing.T) {
	t.Parallel()
	_, warm, results := scene{tool: "docker", user: "guarded", Playbook: harness.Playbook{Pipelining: true, Tasks: `
- {name: right, command: id -un, become: true, vars: {ansible_become_password: ` + backend.HostPassword + `}}
- {name: missing, command: id -un, become: true, ignore_errors: true, vars: {volatile: [module_stderr]}}
- {name: wrong, command: id -un, become: true, ignore_errors: true, vars: {ansible_become_password: wrong, volatile: [module_stderr]}}
`}}.compare(t)
	assert.Equal(t, "root", results.Task("right").Result["stdout"])
	assert.Contains(t, results.Task("missing").Result["module_stderr"], "a password is required")
	assert.Contains(t, results.Task("wrong").Result["module_stderr"], "incorrect password attempt")
	assertAllWarm(t, warm, 1)
}

func TestThePluginsOptionsDecideAndItJudgesFailures(t *testing.T) {
	t.Parallel()
	c := scene{Playbook: harness.Playbook{Pipelining: true, Environ: []string{"TURBO_STRICT"}, Tasks: `
- name: options
  shell: id -un; pwd; echo "$EXTRA"
  vars: {ansible_user: app, ansible_podman_working_directory: /etc, ansible_podman_extra_env: {EXTRA: "it's $x; y"}}
- {name: without, shell: 'id -un; pwd; echo "$EXTRA"'}
- {name: off, ping: {}, vars: {turbod_containers: "no"}}
- {name: timeout, ping: {}, vars: {ansible_podman_timeout: 60}}
- {name: words, shell: "echo does not exist >/proc/$PPID/fd/2; kill -9 $PPID", ignore_unreachable: true}
`}}
	_, warm, results := c.compare(t)
	assert.Equal(t, "app\n/etc\nit's $x; y", results.Task("options").Result["stdout"])
	assert.Equal(t, "unreachable", results.Task("words").Status)
	counted := warm.report()
	assert.Equal(t, 3, counted.CallsWarm)
	require.Len(t, counted.Bypassed, 2)
	assert.ElementsMatch(t, []string{"host_off", "container_options"}, []string{counted.Bypassed[0].Code, counted.Bypassed[1].Code})

	warm.book.Tasks, warm.book.Environ = "- ping:", append(warm.book.Environ, "TURBO_CONTAINERS")
	warm.play()
	assert.Equal(t, "containers_off", warm.report().Hosts["box"].Code)

	warm.book.Tasks, warm.book.MayFail = "- {ping: {}, vars: {turbod_containers: maybe}}", true
	warm.book.Environ = append(warm.book.Environ, "TURBO_CONTAINERS=1")
	assert.Contains(t, warm.play().Stdout, "turbod_containers is not valid: use true or false")
}

func TestAccountsChangeAsInStock(t *testing.T) {
	t.Parallel()
	_, _, results := scene{user: "deploy", Playbook: harness.Playbook{Pipelining: true, Tasks: `
- {name: before, command: id -Gn}
- {name: join, command: gpasswd -a deploy app, become: true}
- {name: after, command: id -Gn}
- {name: remove, raw: userdel deploy, vars: {ansible_user: root}}
`}}.compare(t)
	assert.Equal(t, "deploy app", results.Task("after").Result["stdout"])
}

func TestAnAsyncJobOutlivesItsLink(t *testing.T) {
	t.Parallel()
	s := scene{Playbook: harness.Playbook{Tasks: `
- {shell: "touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; echo finished", async: 600, poll: 0}
- wait_for: {path: /tmp/began, sleep: 0}
`}}.newSite(t, harness.Run)
	s.play()
	s.shell("podman exec box touch /tmp/go")
	s.WaitFor("the job's result", func() bool {
		return s.shell(`podman exec box sh -c 'grep -ls "stdout.: .finished" /root/.ansible_async/* | wc -l; ls /dev/shm'`) == "1\n"
	})
}

func TestMoleculeTestRunsWarm(t *testing.T) {
	t.Parallel()
	s := scene{prepare: "podman rm -f box"}.newSite(t, harness.Run)
	s.Write("molecule/default/molecule.yml", `
prerun: false
scenario: {test_sequence: [destroy, create, converge, idempotence, verify, destroy]}
ansible:
  executor: {args: {ansible_playbook: [--inventory=${MOLECULE_SCENARIO_DIRECTORY}/hosts]}}
`)
	s.Write("molecule/default/hosts", s.book.Inventory)
	local := "- {hosts: localhost, gather_facts: false, tasks: [command: %s]}\n"
	s.Write("molecule/default/create.yml", fmt.Sprintf(local, s.engine.RunCommand("box", "")))
	s.Write("molecule/default/destroy.yml", fmt.Sprintf(local, "podman rm --force --ignore box"))
	s.Write("molecule/default/converge.yml", "- {hosts: box, become: true, tasks: [copy: {content: hello, dest: /etc/motd}]}\n")
	s.Write("molecule/default/verify.yml", "- {hosts: box, gather_facts: false, tasks: [command: grep -x hello /etc/motd]}\n")
	launchers := harness.Env(t, "launchers")
	cmd := s.Command(harness.Turbod(t), "run", "--containers", launchers.Program("molecule"), "test")
	cmd.Env = s.Environ(append(s.book.Environ, "TURBO_CONTAINERS", "TURBO_STRICT=1", "PATH="+launchers.Dir+"/bin:/usr/sbin:/usr/bin",
		"ANSIBLE_COLLECTIONS_PATH="+s.book.Env.SitePackages())...)
	out := s.Run(s.inside(cmd))
	require.Zero(t, out.Exit, out)
	assertAllWarm(t, s, 10)
	assert.Empty(t, s.shell("podman ps --all --quiet"))
}

// The plugin is in the main process after the first task, where a fork would load it anew for each.
func TestWhatAPlayInstallsIsSeen(t *testing.T) {
	t.Parallel()
	const root = "collections/ansible_collections"
	for name, tasks := range map[string]string{
		"another collection": `
- shell: |
    mkdir -p {{ space }}/other/plugins/lookup
    echo "import ansible.plugins.lookup as l; LookupModule = type('L', (l.LookupBase,), {'run': lambda *_, **k: ['new']})" \
      >{{ space }}/other/plugins/lookup/new.py
  delegate_to: localhost
- {name: after, command: "echo {{ lookup('containers.other.new') }}"}
`,
		"another plugin": `
- shell: |
    mkdir {{ space }}
    cp -r $(dirname {{ ansible_playbook_python }})/../lib/python*/site-packages/ansible_collections/containers/podman {{ space }}
    sed -i 's/exec_cmd = ."exec"/&, "--env", "GIVEN=new"/' {{ space }}/podman/plugins/connection/podman.py
  delegate_to: localhost
- {name: after, command: printenv GIVEN}
`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, way := range []harness.Way{harness.Stock, harness.Run} {
				s := scene{Playbook: harness.Playbook{Pipelining: true, Tasks: "- ping:\n- ping:\n- ping:" + tasks}}.newSite(t, way)
				s.Write(root+"/empty", "")
				s.book.Vars["space"] = s.Path(root + "/containers")
				assert.Equal(t, "new", s.play().Task("after").Result["stdout"])
				if way == harness.Run {
					assert.GreaterOrEqual(t, s.report().TasksUnforked, 3)
				}
			}
		})
	}
}
