package cache

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol/settings"
)

var key = strings.Repeat("a", 40)

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func newCache(t *testing.T) (string, settings.Run) {
	dir, err := Ensure(settings.Run{CacheDir: t.TempDir() + "/cache"})
	require.NoError(t, err)
	return dir, settings.Run{CacheDir: dir}
}

func TestACacheThatOthersCanWriteIsNotUsed(t *testing.T) {
	dir, set := newCache(t)
	require.NoError(t, Check(dir))
	require.NoError(t, Check(dir+"/not-yet"))
	require.NoError(t, os.Chmod(dir, 0o770))
	assert.ErrorContains(t, Check(dir), "nobody else can write")

	runtimeDir := t.TempDir() + "/run"
	plugins, err := UnpackPlugins(set, runtimeDir)
	require.NoError(t, err)
	require.NoError(t, plugins.Close())
	assert.Equal(t, runtimeDir+"/plugins", filepath.Dir(plugins.Name()))
}

func TestTakeGivesOnlyASoundEntryAndOnlyOnce(t *testing.T) {
	dir, _ := newCache(t)
	path := filepath.Join(dir, Format, First, key)
	sum := sha256.Sum256([]byte(key + "content"))
	sound := string(sum[:]) + "content"

	write(t, path, sound)
	assert.Equal(t, "content", string(Take(dir, First, key)))
	assert.Nil(t, Take(dir, First, key))
	for _, damaged := range []string{"", sound[:10], sound[:len(sound)-1], sound + "more"} {
		write(t, path, damaged)
		assert.Nil(t, Take(dir, First, key))
	}
	write(t, dir+"/elsewhere", sound)
	require.NoError(t, os.Symlink(dir+"/elsewhere", path))
	assert.Nil(t, Take(dir, First, key))
	require.NoError(t, os.Rename(dir+"/elsewhere", path))
	require.NoError(t, os.Chmod(path, 0o620))
	assert.Nil(t, Take(dir, First, key))
}

func TestClearLeavesOtherFilesAndPluginsInUse(t *testing.T) {
	dir, set := newCache(t)
	write(t, filepath.Join(dir, Format, First, key), "12345")
	write(t, filepath.Join(dir, "v0", First, key), "123")
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, Format, "payloads")))
	kept := []string{dir + "/notes.txt", filepath.Join(dir, Format, First, "notes.txt"), filepath.Join(dir, "mine", First, key), filepath.Join(outside, key)}
	for _, path := range kept {
		write(t, path, "the user's")
	}
	plugins, err := UnpackPlugins(set, "")
	require.NoError(t, err)

	removed, inUse, err := Clear(dir)
	require.NoError(t, err)
	assert.Equal(t, []Usage{{First, 1, 5}, {otherFormats, 1, 3}}, removed)
	assert.Equal(t, 1, inUse)
	for _, path := range kept {
		assert.FileExists(t, path)
	}

	require.NoError(t, plugins.Close())
	_, _, err = Clear(dir)
	require.NoError(t, err)
	left, err := Measure(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestUnpackingRepairsOurPluginsAndRemovesThoseLongUnused(t *testing.T) {
	dir, set := newCache(t)
	unpack := func() string {
		plugins, err := UnpackPlugins(set, "")
		require.NoError(t, err)
		require.NoError(t, plugins.Close())
		return plugins.Name()
	}
	hook := unpack() + "/ansible_collections/turbod/core/plugins/vars/hook.py"
	sound, err := os.ReadFile(hook)
	require.NoError(t, err)
	write(t, hook, "damaged")
	old, recent := filepath.Join(dir, pluginsDir, "old"), filepath.Join(dir, pluginsDir, "recent")
	write(t, old+"/file", "")
	write(t, recent+"/file", "")
	require.NoError(t, os.Chtimes(old, time.Time{}, time.Now().Add(-unusedAge-time.Hour)))

	unpack()
	repaired, err := os.ReadFile(hook)
	require.NoError(t, err)
	assert.Equal(t, sound, repaired)
	assert.NoDirExists(t, old)
	assert.DirExists(t, recent)
}
