package unforked

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestNothingOutlivesATask(t *testing.T) {
	t.Parallel()
	checkLeaks(t, harness.Env(t, "new"))
}

func checkLeaks(t *testing.T, env harness.Environment) {
	under(t, strategies, func(t *testing.T, strategy string) {
		scenario{Playbook: harness.Playbook{Env: env, Plays: plays(t, "leaks.yml", "settings.yml")}, strategy: strategy}.check(t, 0)
	})
}

func TestTheUsersPluginsRunOnceAndInAFork(t *testing.T) {
	t.Parallel()
	checkPlugins(t, harness.Env(t, "new"))
}

func checkPlugins(t *testing.T, env harness.Environment) {
	under(t, strategies, func(t *testing.T, strategy string) {
		scenario{Playbook: harness.Playbook{Env: env, Plays: plays(t, "plugins.yml")}, strategy: strategy}.check(t, 0)
	})
}

func TestHostsRunSideBySideAsInStock(t *testing.T) {
	t.Parallel()
	checkScheduling(t, harness.Env(t, "new"))
}

func checkScheduling(t *testing.T, env harness.Environment) {
	under(t, strategies, func(t *testing.T, strategy string) {
		book := harness.Playbook{Env: env, Plays: plays(t, "scheduling.yml"), Args: []string{"--forks", "3"}}
		scenario{Playbook: book, strategy: strategy, overlaps: true}.check(t, 0)
	})
}

func TestAFactCacheIsReadAfresh(t *testing.T) {
	t.Parallel()
	checkFactCache(t, harness.Env(t, "new"))
}

func checkFactCache(t *testing.T, env harness.Environment) {
	scenario{Playbook: harness.Playbook{
		Env: env, Plays: plays(t, "fact_cache.yml"),
		Environ: []string{"ANSIBLE_CACHE_PLUGIN=jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION=facts", "ANSIBLE_CACHE_PLUGIN_TIMEOUT=0"},
	}}.check(t, 0)
}

func TestVerboseOutput(t *testing.T) {
	t.Parallel()
	checkVerbose(t, harness.Env(t, "new"))
}

func checkVerbose(t *testing.T, env harness.Environment) {
	verbose := func(modules string, environ ...string) scenario {
		return scenario{Playbook: harness.Playbook{
			Env: env, Plays: plays(t, "verbose.yml"), Environ: environ, Args: []string{"-vvv", "-e", `{"modules": ` + modules + "}"},
		}}
	}
	verbose("false").check(t, 0)

	// A transport has its own lines about a module, so those are compared with its own in a fork.
	forking, c := verbose("true", "TURBO_FORK_TASKS=yes"), verbose("true")
	forked, warm := forking.run(t, harness.Run), c.run(t, harness.Run)
	require.Zero(t, forked.exit, last(forked.stdout, forked.stderr))
	require.NotEmpty(t, forked.tasks)
	assert.Empty(t, slices.Concat(forking.misplaced(forked), c.misplaced(warm), c.differences(forked, warm)))
	forking.checkReport(t, forked)
}
