package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheVersionComesFromGit(t *testing.T) {
	t.Parallel()
	repo := repository(t, "packaging/version", "packaging/.gitattributes")
	git := func(args ...string) string { return tool(t, repo, append([]string{"git"}, args...)...) }
	version := func(dir string) string { return tool(t, "/", filepath.Join(dir, "packaging/version")) }
	head := func() string { return "+20260131120000.g" + git("rev-parse", "HEAD")[:12] }
	archived := func() string {
		dir := t.TempDir()
		git("archive", "--output", dir+"/source.tar", "HEAD")
		tool(t, dir, "tar", "-xf", "source.tar")
		return version(dir)
	}

	git("commit", "--allow-empty", "--message", "Second")
	assert.Equal(t, "0.0.0"+head(), version(repo), "before any tag")
	assert.Equal(t, "0.0.0"+head(), archived())
	shallow := t.TempDir()
	git("clone", "--depth=1", "file://"+repo, shallow)
	assert.Equal(t, "0.0.0"+head(), version(shallow))

	git("tag", "v1.2.3")
	assert.Equal(t, "1.2.3", version(repo))
	assert.Equal(t, "1.2.3", archived())

	git("commit", "--allow-empty", "--message", "Third")
	git("tag", "v2.0.0-rc1") // No one spelling of this suits every package format.
	assert.Equal(t, "1.2.3"+head(), version(repo))
	assert.Equal(t, "1.2.3"+head(), archived())

	copied := filepath.Join(repo, "vendored")
	copyFile(t, repo+"/packaging/version", copied+"/packaging/version")
	assert.Equal(t, "1.2.3"+head()+".dirty", version(repo))
	assert.Equal(t, "0.0.0+unknown", version(copied), "the repository around a copy is not its own")

	require.NoError(t, os.WriteFile(copied+"/PKG-INFO", []byte("Name: turbod\nVersion: 4.5.6\n"), 0o644))
	assert.Equal(t, "4.5.6", version(copied))
}
