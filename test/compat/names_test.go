package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// goNames describes every exported name of the product's packages, as the compiler sees it.
func (b build) goNames(t *testing.T) (found []string) {
	list := exec.Command("go", "list", "-buildvcs=false", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`,
		"./collection/...", "./daemon/...", "./protocol/...", "./reaper/...")
	list.Dir, list.Env, list.Stderr = b.source, append(os.Environ(), "CGO_ENABLED=0"), t.Output()
	if b.name == "release" {
		list.Env = append(list.Env, "GOFLAGS=-trimpath") // As it was built, so that nothing is compiled again.
	}
	out, err := list.Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		// One package of the release only embedded files, and stood where galaxy would pack it.
		if path, file, _ := strings.Cut(strings.TrimSpace(line), " "); file != "" && !strings.Contains(path, "/ansible_collections/") {
			files[path] = file
		}
	}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for path := range files {
		pkg, err := load.Import(path)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				found = append(found, describe(path+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	return found
}

func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return describeType(name, object.Type())
	}
	return []string{name + " " + spell(object.Type())}
}

func describeType(name string, typ types.Type) []string {
	found := []string{"type " + name}
	if structure, ok := typ.Underlying().(*types.Struct); ok {
		for i := range structure.NumFields() {
			if field := structure.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
				found = append(found, fmt.Sprintf("field %s.%s %s %s", name, field.Name(), spell(field.Type()), key))
			}
		}
	} else {
		found[0] += " " + spell(typ.Underlying())
	}
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if method.Obj().Exported() {
			found = append(found, fmt.Sprintf("method %s.%s %s", name, method.Obj().Name(), spell(method.Type())))
		}
	}
	return found
}

// spell leaves out parameters' names, and packages, since a type may have moved behind an alias.
func spell(typ types.Type) string {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return types.TypeString(typ, func(*types.Package) string { return "" })
	}
	list := func(tuple *types.Tuple) (texts []string) {
		for variable := range tuple.Variables() {
			texts = append(texts, spell(variable.Type()))
		}
		return texts
	}
	return fmt.Sprintf("func%v%s %v", list(signature.Params()), map[bool]string{true: "..."}[signature.Variadic()], list(signature.Results()))
}

func TestExportedGoNamesRemain(t *testing.T) {
	t.Parallel()
	promised := release(t).goNames(t)
	require.Subset(t, promised, []string{
		"turbod/protocol/rundir.Locate func[string] [string error]",
		"field turbod/protocol.Summary.RSS uint64 rss_bytes",
		"method turbod/reaper.Idle.Admit func[] [*Hold]",
	})
	assertKept(t, promised, today(t).goNames(t))
}

// The files whose public names the release's manual gives to authors of collections and adapters.
var documentedPython = []string{
	"collection/ansible_collections/cloud/common/plugins/module_utils/turbo/exceptions.py",
	"collection/ansible_collections/cloud/common/plugins/module_utils/turbo/module.py",
	"collection/ansible_collections/cloud/common/plugins/plugin_utils/turbo/lookup.py",
	"collection/ansible_collections/turbod/core/plugins/connection/local.py",
	"daemon/python/turbod_worker/adapters/__init__.py",
	"daemon/python/turbod_worker/adapters/base.py",
	"daemon/python/turbod_worker/event_loop.py",
	"daemon/python/turbod_worker/payload.py",
}

func (b build) pythonNames(t *testing.T, manual string) []string {
	cmd := exec.Command(harness.Env(t, "old").Python, append([]string{harness.Root(t) + "/test/compat/testdata/names.py", manual}, documentedPython...)...)
	cmd.Dir, cmd.Stderr = b.source, t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Split(string(out), "\n")
}

func TestDocumentedPythonNamesAndRoleVariablesRemain(t *testing.T) {
	t.Parallel()
	manual := release(t).source + "/docs"
	promised := release(t).pythonNames(t, manual)
	require.Subset(t, promised, []string{"module.py AnsibleTurboModule", "base.py Adapter.before_call", "event_loop.py lend", "role turbod_prefix"})
	assertKept(t, promised, today(t).pythonNames(t, manual))
}
