package unforked

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// So many playbooks share one ansible-playbook, in which each meets the facts and files of those before it.
const playbooksInARun = 10

// TestGeneratedPlaybooks has 30 on the newest core. GENERATED_PLAYBOOKS=500 makes it longer, GENERATED_SEED is
// the first run's seed, and GENERATED_KEEP names a directory for the files of each run.
func TestGeneratedPlaybooks(t *testing.T) {
	t.Parallel()
	checkGenerated(t, harness.Env(t, "new"))
}

func checkGenerated(t *testing.T, env harness.Environment) {
	first, err := strconv.Atoi(cmp.Or(os.Getenv("GENERATED_SEED"), "1"))
	require.NoError(t, err)
	playbooks, err := strconv.Atoi(cmp.Or(os.Getenv("GENERATED_PLAYBOOKS"), "30"))
	require.NoError(t, err)
	for seed := first; (seed-first)*playbooksInARun < playbooks; seed++ {
		t.Run(fmt.Sprint("GENERATED_SEED=", seed), func(t *testing.T) {
			t.Parallel()
			c := generate(env, seed)
			keep(t, c, seed)
			_, warm := c.check(t, 0, 2) // A few playbooks lose a host.
			t.Logf("%d of %d tasks had no fork", warm.unforked(), len(warm.tasks))
			if !c.alwaysForks() {
				assert.Greater(t, warm.unforked(), len(warm.tasks)/4, "too few tasks ran in the main process")
			}
		})
	}
}

func generate(env harness.Environment, seed int) scenario {
	g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), files: map[string]string{"h1.yml": "{}", "h2.yml": "{}"}}
	var site string
	for i := range playbooksInARun {
		if i == playbooksInARun-2 { // From here on, some of core's names stand for this role's plugins.
			site += "- {hosts: h1, gather_facts: false, tasks: [{include_role: {name: plugins}, tags: either}]}\n"
		}
		site += "- import_playbook: " + g.playbook(seed*playbooksInARun+i) + "\n"
	}
	return scenario{Playbook: harness.Playbook{Env: env, Plays: site}, files: g.files, overlaps: true}
}

func keep(t *testing.T, c scenario, seed int) {
	t.Helper()
	if os.Getenv("GENERATED_KEEP") == "" {
		return
	}
	dir := filepath.Join(os.Getenv("GENERATED_KEEP"), fmt.Sprint(c.Env.Name, "-", seed))
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/project")))
	files := map[string]string{"site.yml": c.Plays, "hosts": localHosts}
	maps.Copy(files, c.files)
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}
