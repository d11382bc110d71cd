//go:build backends

package cache

import (
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestEightRunsShareOneCache(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	var running []*harness.Playing
	for range 8 {
		running = append(running, p.StartPlay(book))
	}
	stock := p.play(harness.Stock, book)
	for _, run := range running {
		assertStock(t, stock, run.Wait())
	}
	kept := p.builds("test/a/")
	assert.Len(t, kept, 1)
	assertStock(t, stock, p.play(harness.Run, book))
	assert.Equal(t, kept, p.builds("test/a/"), "what they left was not usable")
}

func TestADamagedCacheCostsOnlySpeed(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	stock := p.play(harness.Stock, book)
	p.play(harness.Run, book)
	for _, damage := range []struct {
		name string
		do   func(path string) error
	}{
		{"one byte is wrong", func(path string) error {
			data := []byte(p.Read(path))
			data[len(data)/2] ^= 1
			return os.WriteFile(path, data, 0)
		}},
		{"it is empty", func(path string) error { return os.Truncate(path, 0) }},
		{"others can write it", func(path string) error { return os.Chmod(path, 0o666) }},
		{"it is a pipe", func(path string) error { _ = os.Remove(path); return syscall.Mkfifo(path, 0o600) }},
	} {
		kept := p.builds("test/a/")
		p.walk(func(path string, info fs.FileInfo) {
			if !info.IsDir() {
				require.NoError(t, damage.do(path))
			}
		})
		assert.Empty(t, harness.Diff(stock, p.play(harness.Run, book)), damage.name)
		for _, path := range p.entries("payloads") { // One that this run did not need is still a pipe.
			if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
				require.NoError(t, os.Remove(path))
			}
		}
		assert.NotEqual(t, kept, p.builds("test/a/"), "an entry stays although %s", damage.name)
	}
}

func TestAnUnusableCacheCostsOnlySpeed(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	stock := p.play(harness.Stock, book)
	shared := p.Path("shared")
	require.NoError(t, os.Mkdir(shared, 0o700))
	require.NoError(t, os.Chmod(shared, 0o777))
	for _, setting := range []string{"off", shared, p.Write("file", "") + "/cache"} {
		p.Setenv("TURBO_CACHE_DIR", setting)
		assertStock(t, stock, p.play(harness.Run, book))
		assert.NotEmpty(t, p.usage().Problem, setting)
	}
	for _, unused := range []string{shared + "/v1", p.Path("off"), p.Home + "/.cache/turbod"} {
		assert.NoDirExists(t, unused)
	}
}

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
