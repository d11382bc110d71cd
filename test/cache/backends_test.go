//go:build backends

package cache

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestAReadOnlyOrFullCacheCostsOnlySpeed(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	p.play(harness.Run, book)
	p.Write(inCollection("a", helper), says("edited"))
	stock := p.play(harness.Stock, book)
	for name, mount := range map[string]string{
		"read-only": `mount --bind -o ro "$0" "$0"`,
		"full":      `mount -t tmpfs -o size=16k,mode=700 none "$0"`,
	} {
		cmd, results := p.PlayCommand(book)
		inside := p.Command("unshare", append([]string{"--mount", "sh", "-ec", mount + `; exec "$@"`, p.cache}, cmd.Args...)...)
		// A daemon serves one mount namespace.
		inside.Env = append(cmd.Env, "TURBO_RUNTIME_DIR="+p.Dir+"/"+name)
		assertStock(t, stock, p.ReadReport(results, p.Run(inside)))
	}
}

func TestAnotherUsersCacheIsNotUsed(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	p, book := newSmallProject(t)
	stock := p.play(harness.Run, book)
	kept := p.builds("test/a/")
	p.walk(func(path string, info fs.FileInfo) {
		if !info.IsDir() {
			require.NoError(t, os.Chown(path, nobody, nobody))
		}
	})
	assertStock(t, stock, p.play(harness.Run, book))
	assert.NotEqual(t, kept, p.builds("test/a/"), "another user's entry was trusted")

	require.NoError(t, os.RemoveAll(p.cache+"/v1"))
	require.NoError(t, os.Chown(p.cache, nobody, nobody))
	assertStock(t, stock, p.play(harness.Run, book))
	assert.NoDirExists(t, p.cache+"/v1")
	assert.Equal(t, 1, p.Turbod("cache", "clear").Exit)
}
