package cache

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

//go:embed testdata/use.py
var useLookup string

// Every library notes which process imported it, in a way that the recorder does not see.
const born = "import posix, time\nBORN = posix.readlink('/proc/self')\n"

var unsafeLibraries = map[string]struct{ code, reason string }{
	"threads": {"import threading\nthreading.Thread(target=time.sleep, args=(60,), daemon=True).start()", "starts a thread"},
	"opens":   {"FILE = open(__file__)", "keeps a file or connection open"},
	"warns":   {"import warnings\nwarnings.warn('the library is old')", "prints or warns"},
	"shows":   {"from ansible.utils.display import Display\nDisplay().warning('the library says so')", "shows a message"},
	"patches": {"import shlex\nquote = shlex.quote\nshlex.quote = lambda text: quote(text)", "replaces shlex.quote"},
	"draws":   {"import random\nGENERATOR = random.Random()", "draws a random value"},
	"writes":  {"with open(__file__ + '.log', 'a') as log:\n    log.write('x')", "changes a file"},
	"exports": {"import os\nos.environ['FROM_LIBRARY'] = '1'", "changes the environment"},
	"entropy": {"import os\nKEY = os.getrandom(4)", "draws a random value"},
	"binds":   {"import socket\nwith socket.socket() as s:\n    s.bind(('127.0.0.1', 0))", "uses the network"},
	"queries": {"import sqlite3\nsqlite3.connect(__file__ + '.db').close()", "opens a database"},
	"depends": {"import threads", "starts a thread"},
}

func newLookupProject(t *testing.T, env string) *project {
	p := newProject(t, env)
	p.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	p.Write(inCollection("a", "plugins/lookup/use.py"), useLookup)
	// It is long enough to have its bytecode kept.
	p.Write(inCollection("a", "plugins/plugin_utils/noisy.py"), strings.Repeat("#\n", 600)+
		"import os\nfrom ansible.utils.display import Display\nDisplay().warning('the plugin says so')\nPID = os.getpid()\n")
	return p
}

func use(name, arguments string) string {
	return fmt.Sprintf("- name: %s\n  debug: {msg: \"{{ lookup('test.a.use', %s) }}\"}\n  vars: {volatile: [born]}\n", name, arguments)
}

// judged waits until the cache has this many verdicts on libraries, and the controller has seen them.
func (p *project) judged(count int) string {
	return waitTask(fmt.Sprintf(`lookup('pipe', 'grep -l _library %s/v1/libraries/* 2>/dev/null | wc -l') | int >= %d`, p.cache, count)) +
		"- debug: {msg: again}\n"
}

func field(r *harness.Report, task, library, name string) any {
	return r.Task(task).Result["msg"].(map[string]any)[library].(map[string]any)[name]
}

func assertShared(t *testing.T, r *harness.Report, library, one, other string, want bool) {
	t.Helper()
	assert.Equal(t, want, field(r, one, library, "born") == field(r, other, library, "born"), "%s is shared by %s and %s", library, one, other)
}

// reported is two tasks, after which the controller has heard from every task before them.
const reported = "- debug: {msg: one}\n- debug: {msg: two}\n"

func TestOnlySafeLibrariesAreImportedOnce(t *testing.T) {
	t.Parallel()
	checkLibraries(t, "new")
}

func checkLibraries(t *testing.T, env string) {
	p := newLookupProject(t, env)
	p.Write("lib/safe_library.py", born+"import warnings\nwarnings.simplefilter('ignore', UserWarning)\n")
	names := slices.Sorted(maps.Keys(unsafeLibraries))
	for _, name := range names {
		p.Write("lib/"+name+".py", born+unsafeLibraries[name].code+"\n")
	}
	all := "'safe_library', '" + strings.Join(names, "', '") + "'" // Before the environment is changed.
	tasks := func(wait string) string {
		return use("first", all) + use("second", all) + reported + wait + use("third", all) + use("fourth", all) + use("alone", "'warns'")
	}
	book := harness.Playbook{Tasks: tasks(p.judged(1))}
	first := p.play(harness.Run, book)
	assertShared(t, first, "safe_library", "first", "second", false)
	assertShared(t, first, "safe_library", "third", "fourth", true)
	for _, name := range names {
		assertShared(t, first, name, "third", "fourth", false)
		assert.Contains(t, p.Read("report.json"), "importing "+name+" "+unsafeLibraries[name].reason)
	}
	assert.Equal(t, "xxxx", p.Read("lib/writes.py.log"), "only tasks may write")

	later := p.play(harness.Run, book)
	assertShared(t, later, "safe_library", "first", "fourth", true)
	stock := p.play(harness.Stock, book)
	assert.Contains(t, stock.Stderr, "the library is old")
	assert.Contains(t, stock.Stderr, "the plugin says so")
	assertStock(t, stock, first)
	assertStock(t, stock, later)
	assert.NotEmpty(t, p.entries("bytecode"))
}

func TestASharedLibraryFollowsWhatItRead(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "old")
	const library = "reading_library"
	source := born + "import os\nVALUE = [%d, os.environ.get('COLOUR'), open('" + p.Path("config") + "').read()]\n" +
		"try:\n    import extra\n    VALUE.append('extra')\nexcept ImportError:\n    pass\n"
	name := "'" + library + "'"
	for _, c := range []struct {
		what, task, arguments string
		want                  string
	}{
		{"a variable", "debug: {msg: nothing}", ", COLOUR='red'", `[1,"red","old"]`},
		{"a file", "copy: {content: new, dest: " + p.Path("config") + "}", "", `[1,null,"new"]`},
		{"its code", fmt.Sprintf("copy: {content: %q, dest: %s}", fmt.Sprintf(source, 2), p.Path("lib/"+library+".py")), "", `[2,null,"old"]`},
		{"an optional import", "copy: {content: '', dest: " + p.Path("lib/extra.py") + "}", "", `[1,null,"old","extra"]`},
	} {
		require.Zero(t, p.Run(p.Command("rm", "-rf", p.cache+"/v1/libraries", p.cache+"/v1/history")).Exit)
		p.Write("config", "old")
		p.Write("lib/"+library+".py", fmt.Sprintf(source, 1))
		report := p.play(harness.Run, harness.Playbook{Tasks: use("first", name) + use("second", name) + reported + p.judged(1) +
			use("third", name) + use("fourth", name) + "- " + c.task + "\n" + use("after", name+c.arguments)})
		assertShared(t, report, library, "third", "fourth", true)
		got, err := json.Marshal(field(report, "after", library, "value"))
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(got), "after a change to %s", c.what)
	}
}

func TestFiltersAndActionsShareTheirLibraries(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "new")
	p.Write("lib/filter_library.py", born)
	p.Write("lib/action_library.py", born)
	p.Write(inCollection("a", "plugins/filter/born.py"), `
import filter_library
class FilterModule:
    def filters(self):
        return {"born": lambda _: {"library": {"born": str(filter_library.BORN)}}}
`)
	p.Write(inCollection("a", "plugins/action/act.py"), `
from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        import action_library
        return {"msg": {"library": {"born": str(action_library.BORN)}}}
`)
	both := func(n int) string {
		return fmt.Sprintf("- {name: filter%d, debug: {msg: '{{ 0 | test.a.born }}'}}\n- {name: action%[1]d, test.a.act: {}}\n", n)
	}
	report := p.play(harness.Run, harness.Playbook{Tasks: both(1) + both(2) + reported + p.judged(2) + both(3) + both(4)})
	assertShared(t, report, "library", "filter3", "filter4", true)
	assertShared(t, report, "library", "action3", "action4", true)
}

func TestALookupsLibraryWithAnUnknownExtensionIsNotShared(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "old")
	found, err := filepath.Glob(harness.Env(t, "old").SitePackages() + "/markupsafe/_speedups*.so")
	require.NoError(t, err)
	require.Len(t, found, 1)
	p.Write("lib/unknown/_speedups.so", p.Read(found[0]))
	p.Write("lib/unknown/__init__.py", born+"from . import _speedups\n")
	p.Write("lib/known_library.py", born+"import markupsafe._speedups\n")
	all := "'unknown', 'known_library'"
	book := harness.Playbook{Tasks: use("first", all) + use("second", all) + reported + p.judged(1) + use("third", all) + use("fourth", all)}
	report := p.play(harness.Run, book)
	assertShared(t, report, "known_library", "third", "fourth", true)
	assertShared(t, report, "unknown", "third", "fourth", false)
	assert.Contains(t, p.Read("report.json"), "importing unknown loads the compiled extension unknown._speedups")
	assertStock(t, p.play(harness.Stock, book), report)
}

func TestALibraryThatSetsAVariableOnlyForChildrenIsNotShared(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "new")
	p.Write("lib/restoring_library.py", born+"import os\nos.putenv('BRIEFLY', '1')\nos.unsetenv('BRIEFLY')\n")
	p.Write("lib/putting_library.py", born+"import os\nos.putenv('FROM_LIBRARY', '1')\n")
	p.Write("lib/native_library.py", born+"import ctypes\nctypes.CDLL(None).setenv(b'FROM_LIBRARY', b'1', 1)\n")
	all := "'restoring_library', 'putting_library', 'native_library'"
	report := p.play(harness.Run, harness.Playbook{Tasks: use("first", all) + use("second", all) + reported + p.judged(1) +
		use("third", all) + use("fourth", all) + `- {name: child, debug: {msg: "{{ lookup('pipe', 'echo ${FROM_LIBRARY-unset}') }}"}}`})
	assertShared(t, report, "restoring_library", "third", "fourth", true)
	assertShared(t, report, "putting_library", "third", "fourth", false)
	assertShared(t, report, "native_library", "third", "fourth", false)
	assert.Equal(t, "unset", report.Task("child").Result["msg"])
}
