package cache

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// newSmallProject returns a project, and a playbook of one module with one helper.
func newSmallProject(t *testing.T) (*project, harness.Playbook) {
	p := newProject(t, "old")
	p.Write(inCollection("a", module), manifest("from ..module_utils.helper import value"))
	p.Write(inCollection("a", helper), says("right"))
	return p, harness.Playbook{Env: p.env, Way: harness.Run, Pipelining: true, Tasks: "- {name: m, test.a.m: {}}\n"}
}

// walk visits the cache's entries, but not the plugins.
func (p *project) walk(visit func(path string, info fs.FileInfo)) {
	require.NoError(p.t, filepath.Walk(p.cache+"/v1", func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

type usage struct {
	Directory, Problem string
	Entries            int
	InUse              int `json:"in_use"`
	Kinds              []struct {
		Kind    string
		Entries int
	}
}

func (p *project) usage(args ...string) (u usage) {
	out := p.Turbod(append([]string{"cache", "--json"}, args...)...)
	require.NoError(p.t, json.Unmarshal([]byte(out.Stdout), &u), out)
	return u
}

func TestTheCacheIsPrivateAndHoldsNoSecrets(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "old")
	p.Setenv("TURBO_CACHE_DIR", "")
	p.cache = p.Home + "/.cache/turbod"
	p.Setenv("TOKEN", "secret-variable")
	p.Write("lib/token_library.py", born+"import os\nVALUE = os.environ['TOKEN']\n")
	p.play(harness.Run, harness.Playbook{Args: []string{"-e", "word=secret-extra"}, Tasks: `
- {name: secret-name, ping: {data: secret-argument}}
- {command: "echo {{ word }}", environment: {PASSWORD: secret-environment}}
` + waitTask("query('fileglob', '"+p.cache+"/v1/first/*') | length > 0") + use("first", "'token_library', 'token_library'") + use("second", "'token_library'") + reported + p.judged(1)})

	files := 0
	p.walk(func(path string, info fs.FileInfo) {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		if !info.IsDir() {
			files++
			assert.NotContains(t, path+p.Read(path), "secret-")
		}
	})
	shown := p.usage()
	assert.Equal(t, p.cache, shown.Directory)
	assert.Equal(t, files+1, shown.Entries)
	var kinds []string
	for _, kind := range shown.Kinds {
		kinds = append(kinds, kind.Kind)
	}
	assert.Equal(t, []string{"payloads", "outlines", "bytecode", "libraries", "history", "first", "plugins"}, kinds)
}

// The hook chooses the directory in Python, and the command in Go.
func TestARunAndTheCommandChooseTheSameDirectory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setting, xdg, want string }{
		"a relative setting":        {"here/kept", "WORK/xdg", "here/kept"},
		"XDG_CACHE_HOME":            {"", "WORK/xdg", "xdg/turbod"},
		"a relative XDG_CACHE_HOME": {"", "xdg", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, book := newSmallProject(t)
			p.Setenv("TURBO_CACHE_DIR", c.setting)
			p.Setenv("XDG_CACHE_HOME", strings.Replace(c.xdg, "WORK", p.Work, 1))
			p.Play(book)
			found, _ := filepath.Glob(p.Dir + "/*/*/*/v1/payloads")
			if c.want == "" {
				assert.Empty(t, found)
				assert.Contains(t, p.Turbod("cache").Stderr, "XDG_CACHE_HOME")
				return
			}
			assert.Equal(t, []string{p.Path(c.want) + "/v1/payloads"}, found)
			assert.Equal(t, p.Path(c.want), p.usage().Directory)
		})
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	plant := func(n int, size int64, age time.Duration) string {
		path := p.Write(fmt.Sprintf("%s/v1/payloads/%040d", p.cache, n), "")
		require.NoError(t, os.Truncate(path, size))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	recent, excess := plant(1, 60<<20, time.Hour), plant(2, 60<<20, 2*time.Hour)
	unused := p.Write(fmt.Sprintf("%s/v1/history/%040d", p.cache, 3), "")
	require.NoError(t, os.Chtimes(unused, time.Time{}, time.Now().AddDate(0, 0, -31)))
	p.play(harness.Run, book)
	assert.FileExists(t, recent)
	assert.NoFileExists(t, excess)
	assert.NoFileExists(t, unused)
}

func TestClearingSparesARunAndOtherFiles(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	strangers := []string{p.cache + "/notes", p.cache + "/v1/payloads/notes", p.cache + "/plugins/mine/notes"}
	for _, path := range strangers {
		p.Write(path, "mine")
	}
	p.Write(p.cache+"/v0/payloads/"+strings.Repeat("a", 40), "of another release")
	book.Tasks = "- ping:\n- {name: clear, command: " + harness.Turbod(t) + " cache clear --json}\n" + book.Tasks
	report := p.play(harness.Run, book)
	assert.Equal(t, "right", report.Task("m").Result["value"])
	assert.Contains(t, report.Task("clear").Result["stdout"], `"in_use": 1`)
	assert.Contains(t, report.Task("clear").Result["stdout"], "other formats")

	assert.Regexp(t, `(?m)^plugins +1 +\d+KiB$`, p.Turbod("cache").Stdout)
	assert.Zero(t, p.usage("clear").InUse)
	assert.Zero(t, p.usage().Entries)
	for _, path := range strangers {
		assert.FileExists(t, path)
	}
	assert.Equal(t, 2, p.Turbod("cache", "empty").Exit)
}

func TestALaterDaemonCompilesOnlyWhatIsMissingOrDamaged(t *testing.T) {
	t.Parallel()
	p, book := newSmallProject(t)
	run := func() (written map[string]time.Time) {
		assert.Equal(t, "right", p.play(harness.Run, book).Task("m").Result["value"])
		require.Zero(t, p.Turbod("stop", "--all").Exit)
		p.WaitGone()
		written = map[string]time.Time{}
		for _, path := range p.entries("bytecode") {
			info, err := os.Stat(path)
			require.NoError(t, err)
			written[path] = info.ModTime()
		}
		return written
	}
	first := run()
	require.Greater(t, len(first), 10)
	damaged := map[string]bool{}
	for path := range first {
		if text := p.Read(path); strings.Contains(text, "test/a/plugins/module_utils/helper.py") && strings.Contains(text, "right") {
			damaged[path] = true
			require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "right", "wrong")), 0o600))
		}
	}
	require.NotEmpty(t, damaged)
	second := run()
	for path, before := range first {
		assert.Equal(t, damaged[path], second[path] != before, path)
	}
}
