package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// mayImport lists what each directory, with those below it, may import besides itself. The longest
// match counts.
var mayImport = map[string][]string{
	"cmd/turbod":       {"collection", "controller", "daemon", "link", "ops", "protocol", "reaper"},
	"cmd/turbo-client": {"collection", "protocol"},
	"controller":       {"collection", "link", "ops/advice", "protocol"},
	"link":             {"protocol"},
	"daemon":           {"ops", "protocol", "reaper"},
	"daemon/python":    {"collection"},
	"ops":              {"collection", "protocol", "reaper"},
	"reaper":           {"protocol"},
	"protocol":         {},
	"collection":       {},
}

func within(dir, parent string) bool { return strings.HasPrefix(dir+"/", parent+"/") }

// productFiles returns the Go files that are no tests.
func productFiles(t *testing.T) (root fs.FS, files []string) {
	root = os.DirFS(harness.Root(t))
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "test" || name == "build" || name != "." && entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			files = append(files, name)
		}
		return nil
	}))
	require.Contains(t, files, "cmd/turbod/main.go")
	return root, files
}

func TestImportsGoOneWay(t *testing.T) {
	root, files := productFiles(t)
	for _, file := range files {
		part := path.Dir(file)
		for part != "." && mayImport[part] == nil {
			part = path.Dir(part)
		}
		require.NotEqual(t, ".", part, "%s has no place in the layout", file)
		source, err := fs.ReadFile(root, file)
		require.NoError(t, err)
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range parsed.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			if dir, ours := strings.CutPrefix(imported, "turbod/"); ours {
				allowed := within(dir, part) || slices.ContainsFunc(mayImport[part], func(other string) bool { return within(dir, other) })
				assert.True(t, allowed, "%s imports %s, but %s may import only %v", file, dir, part, mayImport[part])
			}
		}
	}
}

func TestCollectionsHoldNoGo(t *testing.T) {
	_, files := productFiles(t)
	for _, file := range files {
		assert.NotContains(t, file, "ansible_collections/")
	}
}
