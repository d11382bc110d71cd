package cache

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

const (
	module  = "plugins/modules/m.py"
	helper  = "plugins/module_utils/helper.py"
	runtime = "meta/runtime.yml"
)

func says(value string) string { return fmt.Sprintf("value = %q\n", value) }

func routing(entry string) string { return "plugin_routing: {module_utils: {helper: " + entry + "}}\n" }

func optional(statement string) string {
	return says("absent") + "try:\n    " + statement + "\nexcept ImportError:\n    pass\n"
}

// A change has a collection to itself, so that no other change can be what makes its payload be
// built again. The collection starts with a module, and a helper that says "old".
type change struct {
	name   string
	before map[string]string // More files, or others.
	after  map[string]string
	do     func(p *project) // What writing files cannot do.
	want   any              // The module's value afterwards.
}

var changes = []change{
	{name: "unchanged", want: "old"},
	{name: "edited_module", after: map[string]string{module: manifest(says("new"))}, want: "new"},
	{name: "same_size_and_time", want: "new", do: func(p *project) {
		path := p.Path(inCollection("same_size_and_time", helper))
		info, err := os.Stat(path)
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(path, []byte(says("new")), 0))
		require.NoError(p.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	}},
	{
		name: "new_optional_helper", want: "new",
		before: map[string]string{helper: optional("from .extra import value")},
		after:  map[string]string{"plugins/module_utils/extra.py": says("new")},
	},
	{
		name: "new_optional_collection", want: "new",
		before: map[string]string{helper: optional("from ansible_collections.test.added.plugins.module_utils.helper import value")},
		after:  map[string]string{"../added/" + helper: says("new")},
	},
	{
		name: "package_shadows_file", want: "new",
		after: map[string]string{"plugins/module_utils/helper/__init__.py": says("new")},
	},
	{
		name: "new_redirect", want: "new",
		before: map[string]string{"plugins/module_utils/other.py": says("new")},
		after:  map[string]string{runtime: routing("{redirect: test.new_redirect.other}")},
	},
	{
		name: "new_deprecation", want: "old",
		after: map[string]string{runtime: routing("{deprecation: {removal_version: 9.0.0, warning_text: the helper is going}}")},
	},
	{
		name: "unsupported_dependency", want: "other",
		before: map[string]string{
			helper:                "from ansible_collections.test.future.plugins.module_utils.helper import value\n",
			"../future/" + helper: says("other"), "../future/" + runtime: "requires_ansible: '>=9.0'\n",
		},
	},
	{name: "syntax_warning", before: map[string]string{helper: says("old") + `pattern = "\d"` + "\n"}, want: "old"},
	{
		name: "shadowed_dependency", want: "new",
		before: map[string]string{
			helper:              "from ansible_collections.test.base.plugins.module_utils.helper import value\n",
			"../base/" + helper: says("old"),
		},
		do: func(p *project) { p.Write("first/ansible_collections/test/base/"+helper, says("new")) },
	},
	{name: "removed_helper", want: nil, do: func(p *project) {
		require.NoError(p.t, os.Remove(p.Path(inCollection("removed_helper", helper))))
	}},
}

func TestPayloadsFollowChangesToCollections(t *testing.T) {
	t.Parallel()
	checkCollectionChanges(t, "new")
}

func checkCollectionChanges(t *testing.T, env string) {
	p := newProject(t, env)
	var book harness.Playbook
	for _, c := range changes {
		p.Write(inCollection(c.name, module), manifest("from ..module_utils.helper import value"))
		p.Write(inCollection(c.name, helper), says("old"))
		for file, text := range c.before {
			p.Write(inCollection(c.name, file), text)
		}
		book.Tasks += fmt.Sprintf("- {name: %s, test.%[1]s.m: {}, ignore_errors: true}\n", c.name)
	}
	assert.Empty(t, p.play(harness.Run, book).Failed())
	kept := p.builds("test/unchanged/")
	require.Len(t, kept, 1)

	for _, c := range changes {
		if !strings.HasPrefix(c.name, "syntax") {
			require.NotEmpty(t, p.builds("test/"+c.name+"/"), "%s has no kept payload to go stale", c.name)
		}
		for file, text := range c.after {
			p.Write(inCollection(c.name, file), text)
		}
		if c.do != nil {
			c.do(p)
		}
	}
	stock := p.play(harness.Stock, book)
	for _, c := range changes {
		assert.Equal(t, c.want, stock.Task(c.name).Result["value"], c.name)
	}
	assert.Contains(t, stock.Stderr, "is going")
	assert.Contains(t, stock.Stderr, "test.future does not support")
	assertStock(t, stock, p.play(harness.Run, book))
	// Now that whatever could be kept has been, the warnings must appear all the same.
	assertStock(t, stock, p.play(harness.Run, book))
	assert.Equal(t, kept, p.builds("test/unchanged/"), "an unchanged payload was built again")
}

func TestPayloadsFollowTheSearchPaths(t *testing.T) {
	t.Parallel()
	checkSearchPaths(t, "old")
}

// Each step changes what every payload may hold, so each needs runs of its own.
func checkSearchPaths(t *testing.T, env string) {
	p := newProject(t, env)
	p.Write("library/mine.py", manifest(optional("from ansible.module_utils.site_helper import value")))
	p.Write("roles/web/tasks/main.yml", "- {name: mine, mine: {}}\n")
	book := harness.Playbook{Plays: "- {hosts: localhost, gather_facts: false, roles: [web]}\n"}
	p.play(harness.Run, book)

	core := p.env.SitePackages() + "/ansible"
	for _, step := range []struct {
		name, file, text, want string
	}{
		{"a role gains a helper", "roles/web/module_utils/site_helper.py", says("role"), "role"},
		{"the playbook's helper shadows it", "module_utils/site_helper.py", says("playbook"), "playbook"},
		{"a helper shadows one of core's", "module_utils/errors.py", p.Read(core+"/module_utils/errors.py") + "# mine\n", "playbook"},
		{"a module shadows another", "roles/web/library/mine.py", manifest(says("role's module")), ""},
	} {
		p.Write(step.file, step.text)
		stock := p.play(harness.Stock, book)
		if step.want != "" {
			assert.Equal(t, step.want, stock.Task("mine").Result["value"], step.name)
		}
		assert.Empty(t, harness.Diff(stock, p.play(harness.Run, book)), step.name)
	}
}

func TestPayloadsFollowAnUpgradeOfCore(t *testing.T) {
	t.Parallel()
	p := newProject(t, "old")
	require.Zero(t, p.Run(p.Command("cp", "-a", p.env.SitePackages()+"/ansible", p.Path("lib"))).Exit)
	p.Write("library/mine.py", manifest("from ansible.module_utils import basic\nvalue = getattr(basic, 'FIX', 'absent')"))
	book := harness.Playbook{Tasks: "- {name: mine, mine: {}}"}
	assert.Equal(t, "absent", p.play(harness.Run, book).Task("mine").Result["value"])

	p.Write("lib/ansible/module_utils/basic.py", p.Read("lib/ansible/module_utils/basic.py")+"FIX = 'present'\n")
	stock := p.play(harness.Stock, book)
	assert.Equal(t, "present", stock.Task("mine").Result["value"])
	assertStock(t, stock, p.play(harness.Run, book))
}

func TestRedirectsAreStillShownWhenVerbose(t *testing.T) {
	t.Parallel()
	p := newProject(t, "old")
	p.Write(inCollection("a", module), manifest("from ..module_utils.helper import value"))
	p.Write(inCollection("a", "plugins/module_utils/other.py"), says("other"))
	p.Write(inCollection("a", runtime), routing("{redirect: test.a.other}"))
	book := harness.Playbook{Tasks: "- test.a.m: {}"}
	p.play(harness.Run, book)
	require.Len(t, p.builds("test/a/"), 1)
	book.Args = []string{"-vvv"}
	assert.Contains(t, p.play(harness.Run, book).Stdout, "redirecting module_util")
}
