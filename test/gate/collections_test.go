package gate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// Row N11. With a list of hosts, Ansible loads the other release's plugin before the hook.
func TestAnotherReleasesConnectionPluginIsLeftOut(t *testing.T) {
	t.Parallel()
	const installed = "installed/ansible_collections/turbod/core/plugins"
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Write("ansible.cfg", "[defaults]\ncollections_path = installed\nconnection_plugins = "+installed+"/connection\n")
		s.Write(installed+"/plugin_utils/of_that_release.py", "from ansible.plugins.connection import ConnectionBase as Base\n")
		s.Write(installed+"/connection/local.py", `from ansible_collections.turbod.core.plugins.plugin_utils import of_that_release
class Connection(of_that_release.Base):
    transport = "local"
    _connect = close = put_file = fetch_file = exec_command = lambda *_, **__: 1 / 0
`)
		for _, args := range [][]string{nil, {"-i", "localhost,", "-c", "local"}} {
			results := s.Play(harness.Playbook{Env: env, Way: harness.Run, Args: args, Tasks: `
- {name: short, ping: {}}
- {name: full, ping: {}, vars: {ansible_connection: turbod.core.local}}`})
			assert.Equal(t, "pong", results.Task("short").Result["ping"])
			assert.Equal(t, "pong", results.Task("full").Result["ping"])
		}
	})
}

const (
	turboModule     = "ansible_collections.cloud.common.plugins.module_utils.turbo.module"
	inventoryPlugin = `from ansible.plugins.inventory import BaseInventoryPlugin
from ` + turboModule + ` import AnsibleTurboModule
class InventoryModule(BaseInventoryPlugin):
    NAME = "acme.demo.hosts"
    def parse(self, inventory, loader, path, cache=True):
        inventory.add_host("found")
        inventory.set_variable("found", "ansible_connection", "local")
        inventory.set_variable("found", "real", hasattr(AnsibleTurboModule, "real"))
`
)

// Row N12. An inventory plugin gets an installed cloud.common, as in stock. Modules get the stand-in.
func TestAnInventoryPluginFindsCloudCommon(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		for _, installed := range []bool{false, true} {
			s := harness.NewSandbox(t)
			s.Setenv("ANSIBLE_COLLECTIONS_PATH", s.Path("own"))
			s.Write("own/ansible_collections/acme/demo/plugins/inventory/hosts.py", inventoryPlugin)
			s.Write("own/ansible_collections/acme/demo/plugins/modules/which.py", "from "+turboModule+" import AnsibleTurboModule\n"+
				"AnsibleTurboModule(argument_spec={'seen': {}}).exit_json(real=hasattr(AnsibleTurboModule, 'real'))\n")
			if installed {
				s.Write("own/ansible_collections/cloud/common/plugins/module_utils/turbo/module.py", "class AnsibleTurboModule:\n    real = True\n")
			}
			inventory := s.Write("hosts.yml", "plugin: acme.demo.hosts\n")
			results := s.Play(harness.Playbook{Env: env, Way: harness.Run, Args: []string{"-i", inventory}, Plays: `
- hosts: found
  gather_facts: false
  tasks:
    - {name: inventory, debug: {msg: "{{ real | string | lower }}!"}}
    - {name: module, acme.demo.which: {}}`})
			assert.Equal(t, fmt.Sprint(installed, "!"), results.Task("inventory").Result["msg"])
			assert.Equal(t, false, results.Task("module").Result["real"])

			out := s.Turbod("run", "sh", "-c", `"$0" -i hosts.yml --graph`, env.Program("ansible-inventory"))
			assert.Contains(t, out.Stdout, "--found", out)
			out = s.Turbod("run", env.Python, "-m", "ansible", "inventory", "-i", "hosts.yml", "--graph")
			assert.Contains(t, out.Stdout, "--found", out)
		}
	})
}

func TestOtherProgramsKeepTheirOwnPythonPath(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "new")
	s.Write("lib/sitecustomize.py", "MINE = True\n")
	const show = "import sys; print(sys.path, getattr(sys.modules.get('sitecustomize'), 'MINE', None))"
	for _, given := range []string{"PYTHONPATH", "PYTHONPATH=", "PYTHONPATH=" + s.Path("lib")} {
		run := func(argv ...string) harness.Output {
			cmd := s.Command(argv[0], argv[1:]...)
			cmd.Env = s.Environ(given)
			out := s.Run(cmd)
			require.Zero(t, out.Exit, out)
			return out
		}
		for _, argv := range [][]string{
			{env.Python, "-c", show},
			{env.Program("ansible"), "localhost", "-m", "raw", "-a", "echo ${PYTHONPATH-unset}."},
		} {
			stock, wrapped := run(argv...), run(append([]string{harness.Turbod(t), "run"}, argv...)...)
			assert.Equal(t, stock.Stdout+stock.Stderr, wrapped.Stdout+wrapped.Stderr, given)
		}
	}
	assert.NotContains(t, s.Turbod("run", env.Program("ansible-galaxy"), "collection", "list").Stdout, "turbod.core")
}
