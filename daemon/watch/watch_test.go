package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChanged(t *testing.T) {
	for written, matters := range map[string]bool{
		"pkg/loaded.py":            true,
		"new.py":                   true,
		"pkg-2.dist-info/METADATA": true,
		"missing.cfg":              true,
		"pkg/other.txt":            false,
		"__pycache__/x.pyc":        false,
		"notes.txt":                false,
	} {
		for _, blind := range []bool{false, true} {
			dir := t.TempDir()
			write := func(name, text string) {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			}
			write("pkg/loaded.py", "old")
			notifier := NewNotifier()
			set := notifier.NewSet()
			if blind {
				notifier.Close()
			}
			set.Record([]Input{{Kind: Search, Path: dir + "/"}, {Kind: Content, Path: dir + "/pkg/loaded.py"}, {Kind: Content, Path: dir + "/missing.cfg"}}, time.Now())
			require.Empty(t, set.Changed())
			time.Sleep(20 * time.Millisecond) // file times may tick that slowly
			write(written, "new")
			assert.Equal(t, matters, set.Changed() != "", "%s, without inotify: %v", written, blind)
			notifier.Close()
		}
	}
}

func TestAFileWrittenDuringTheImportHasChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lib.py")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	notifier := NewNotifier()
	defer notifier.Close()
	set := notifier.NewSet()
	set.Record([]Input{{Kind: Content, Path: path}}, time.Now().Add(-time.Minute))
	assert.Equal(t, path, set.Changed())
}

func TestAPathThatCameOrWentSinceItWasReadHasChanged(t *testing.T) {
	dir := t.TempDir()
	notifier := NewNotifier()
	defer notifier.Close()
	for input, changed := range map[Input]bool{
		{Existence, Present, dir}:           false,
		{Existence, Missing, dir}:           true,
		{Existence, Present, dir + "/gone"}: true,
		{Content, Missing, dir + "/gone"}:   false,
	} {
		set := notifier.NewSet()
		set.Record([]Input{input}, time.Now())
		assert.Equal(t, changed, set.Changed() != "", input)
	}
}

func TestOneSetsChangeLeavesTheOthersWatching(t *testing.T) {
	dir := t.TempDir()
	notifier := NewNotifier()
	defer notifier.Close()
	sets := map[string]*Set{"a": notifier.NewSet(), "b": notifier.NewSet()}
	for name, set := range sets {
		set.Record([]Input{{Existence, Missing, dir + "/" + name + "/file"}, {Existence, Present, dir}}, time.Now())
	}
	for _, name := range []string{"a", "b"} {
		require.NoError(t, os.Mkdir(dir+"/"+name, 0o700))
		require.Empty(t, sets["b"].Changed())
		require.NoError(t, os.WriteFile(dir+"/"+name+"/file", nil, 0o600))
		assert.Equal(t, dir+"/"+name+"/file", sets[name].Changed())
	}
}
