package gate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/report"
	"turbod/test/harness"
)

const (
	plugins = "/collection/ansible_collections/turbod/core/plugins"
	// ownPlugin is found only through ansible.cfg, whose line "turbod run" hides.
	ownPlugin = `from ansible.plugins.vars import BaseVarsPlugin
class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {"from_plugin": "yes"}
`
	// nearbySSH runs its command on this machine, and has no shared connection.
	nearbySSH = "#!/bin/sh\nfor last; do [ \"$last\" != -G ] || exit 1; done\nexec /bin/sh -c \"$last\"\n"
	tasks     = `
- {name: local, ping: {data: "{{ from_plugin }} {{ lookup('env', 'TERM') | length >= 0 }}"}}
- {name: remote, ping: {}, delegate_to: far, when: remote | default(false)}
`
)

// play runs the tasks. A hook is the plugins' directory to load in place of turbod's own.
func play(t *testing.T, book harness.Playbook, hook string) (results *harness.Report, counts report.Report) {
	t.Helper()
	s := harness.NewSandbox(t)
	s.Write("ansible.cfg", "[defaults]\nvars_plugins = variables\n")
	s.Write("variables/own.py", ownPlugin)
	book.Tasks, book.Pipelining = tasks, true
	book.Environ = append(book.Environ, "TURBO_STRICT", "TURBO_TTL=0.1", "ANSIBLE_SSH_EXECUTABLE="+s.Write("ssh", nearbySSH))
	cmd, file := s.PlayCommand(book)
	if book.Way == harness.Run {
		wrapper := []string{"--ssh", "--report", "report.json"}
		if hook != "" {
			wrapper = append(wrapper, "env", "-u", "PYTHONPATH", "ANSIBLE_VARS_PLUGINS="+hook+"/vars", "ANSIBLE_BECOME_PLUGINS="+hook+"/vars")
		}
		cmd.Args = slices.Insert(cmd.Args, 2, wrapper...)
	}
	results = s.ReadReport(file, s.Run(cmd))
	require.Zero(t, results.Exit, results.Output)
	if book.Way == harness.Run {
		require.NoError(t, json.Unmarshal([]byte(s.Read("report.json")), &counts))
	}
	return results, counts
}

// lostFeatures fails the test if anything went wrong that the gate did not foresee.
func lostFeatures(t *testing.T, counts report.Report) (features []string) {
	t.Helper()
	for _, lost := range counts.Degraded {
		feature, why, _ := strings.Cut(lost.Reason, ": ")
		assert.Regexp(t, `^ansible-core \S+ (has changed|is unknown)`, why, feature)
		features = append(features, feature)
	}
	return features
}

// rename changes a name in each Python file below dir.
func rename(t *testing.T, dir, name, to string) {
	t.Helper()
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`)
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".py" {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(source), name) {
			return err
		}
		return os.WriteFile(path, word.ReplaceAllLiteral(source, []byte(to)), 0o644)
	}))
}

func gatedNames(t *testing.T, env harness.Environment) (features map[string][]string) {
	t.Helper()
	s, root := harness.NewSandbox(t), harness.Root(t)
	out := s.Run(s.Command(env.Python, "-B", root+"/test/gate/testdata/list_names.py", root+plugins))
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &features), out)
	require.Contains(t, features, "_play_context")
	return features
}

// Ansible needs its own names, so each is changed in a copy of the hook, wherever that lists or uses it.
func TestEachPrivateNameMayBeMissing(t *testing.T) {
	t.Parallel()
	base := harness.NewSandbox(t).Path("plugins")
	require.NoError(t, os.CopyFS(base, os.DirFS(harness.Root(t)+plugins)))
	tried := map[string]bool{}
	for _, release := range []string{"new", "old"} {
		env := harness.Env(t, release)
		book := func(way harness.Way, remote bool) harness.Playbook {
			return harness.Playbook{Env: env, Way: way, Vars: map[string]any{"remote": remote}}
		}
		stock := map[bool]*harness.Report{}
		for _, remote := range []bool{false, true} {
			stock[remote], _ = play(t, book(harness.Stock, remote), "")
		}
		_, counts := play(t, book(harness.Run, false), base) // it also compiles the copy
		require.Equal(t, 1, counts.CallsWarm)
		require.Empty(t, counts.Degraded)

		for name, features := range gatedNames(t, env) {
			if tried[name] {
				continue
			}
			tried[name] = true
			t.Run(release+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := harness.NewSandbox(t)
				require.Zero(t, s.Run(s.Command("cp", "-a", base, "plugins")).Exit)
				rename(t, s.Path("plugins/plugin_utils/core"), name, name+"_gone")
				rename(t, s.Path("plugins/plugin_utils/core"), "ansible._internal._task_gone", "ansible._internal._task") // a namesake
				remote := slices.ContainsFunc(features, regexp.MustCompile(`SSH|terminal`).MatchString)

				results, counts := play(t, book(harness.Run, remote), s.Path("plugins"))
				assert.Empty(t, harness.Diff(stock[remote], results))
				lost := lostFeatures(t, counts)
				assert.NotEmpty(t, lost)
				assert.Subset(t, features, lost)
			})
		}
	}
}

// Row N10.
func TestAnUnknownCoreWithOtherNamesGivesStocksResults(t *testing.T) {
	t.Parallel()
	s, env := harness.NewSandbox(t), harness.Env(t, "new")
	require.Zero(t, s.Run(s.Command("cp", "-a", env.SitePackages()+"/ansible", ".")).Exit)
	for _, name := range []string{"_clear_caches", "_play_context", "_prime_vars_loader"} {
		rename(t, s.Path("ansible"), name, name+"_moved")
	}
	s.Write("ansible/release.py", regexp.MustCompile(`__version__ = .*`).ReplaceAllString(s.Read("ansible/release.py"), `__version__ = "2.99.0"`))
	book := harness.Playbook{Env: env, Vars: map[string]any{"remote": true}, Environ: []string{"PYTHONPATH=" + s.Work}}

	stock, _ := play(t, book, "")
	book.Way = harness.Run
	results, counts := play(t, book, "")
	assert.Empty(t, harness.Diff(stock, results))
	assert.Equal(t, "yes True", results.Task("local").Result["ping"])
	assert.ElementsMatch(t, []string{"warm local tasks", "warm tasks over SSH", "the speed-ups in Ansible's process"}, lostFeatures(t, counts))
	assert.Equal(t, 2, counts.CallsBypassed)
}
