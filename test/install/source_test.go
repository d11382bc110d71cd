package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// gitEnviron shuts out the user's git settings, and makes commits repeatable.
var gitEnviron = []string{
	"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_SYSTEM=/dev/null",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_AUTHOR_DATE=2026-01-31T14:00:00+02:00",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost", "GIT_COMMITTER_DATE=2026-01-31T14:00:00+02:00",
}

// tool runs a build tool and returns its output. Unlike a sandbox's commands it has the test's own
// environment, since that is where the caches and the package indexes are set.
func tool(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), gitEnviron, []string{"MAKEFLAGS=", "TURBOD_VERSION="})
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v\n%s%s", argv, out, &stderr)
	return strings.TrimSpace(string(out))
}

// repository copies these paths of the checkout, as they are now, into a new git repository.
func repository(t *testing.T, paths ...string) string {
	t.Helper()
	dir, root := t.TempDir(), os.DirFS(harness.Root(t))
	for _, path := range paths {
		require.NoError(t, fs.WalkDir(root, path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if target, err := fs.ReadLink(root, name); err == nil {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				return os.Symlink(target, filepath.Join(dir, name))
			}
			copyFile(t, filepath.Join(harness.Root(t), name), filepath.Join(dir, name))
			return nil
		}))
	}
	tool(t, dir, "git", "init", "--quiet")
	tool(t, dir, "git", "add", ".")
	tool(t, dir, "git", "commit", "--quiet", "--message", "Copy the source")
	return dir
}

// copyFile replaces to by a rename, as a package manager does.
func copyFile(t *testing.T, from, to string) {
	t.Helper()
	info, err := os.Stat(from)
	require.NoError(t, err)
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o755))
	// A child forked meanwhile would hold the file open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	err = os.WriteFile(to+".new", content, info.Mode().Perm())
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	require.NoError(t, os.Rename(to+".new", to))
}

// succeed runs a command in the sandbox and returns its output.
func succeed(t *testing.T, s *harness.Sandbox, argv ...string) string {
	t.Helper()
	out := s.Run(s.Command(argv[0], argv[1:]...))
	require.Zero(t, out.Exit, "%v: %v", argv, out)
	return strings.TrimSpace(out.Stdout)
}
