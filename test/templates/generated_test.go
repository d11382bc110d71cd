package templates

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// grammar has the forms of each symbol, simplest first. <name> stands for one of a symbol's forms.
var grammar = map[string][]string{
	"fact": {"alpha", "beta", "gamma"},
	"int": {
		"2", "number | int", "double | int", "(<list>) | length", "(<int>) + (<int>)", "<fact> | default('') | string | length",
		"(inventory_hostname ~ '-counter') | next_number", "hostvars.h1.double | int", "meddler | int", "letters | push(<int>)",
	},
	"text": {
		"'word'", "inventory_hostname", "title", "<fact> | default('unset')", "<fact>", "item | default('no item')", "(<text>) | shout",
		"(<text>) | noisy", "(<text>) ~ (<int>)", "(<list>) | join('-')", "(<text>) if (<condition>) else (<text>)", "appender", "broken",
		"hostvars[inventory_hostname].<fact> | default('unset')", "hostvars.h2.title", "ansible_facts.<fact> | default('unset')",
		"lookup('file', inventory_hostname ~ '.txt')", "lookup('template', 'outer.j2')", "lookup('template', 'overridden.j2')",
		"last.msg | default('none')", "(<text>) | own.things.retired", "(<text>) | no_such", "vars.title", "'const' | upper",
	},
	"list": {"letters", "[1, 2]", "[]", "settings.names", "(<list>) + [<text>]", "(<list>) | select('short') | list", "half_broken", "query('meddle')"},
	"condition": {
		"true", "false", "number | int == 1", "<fact> is defined", "(<int>) > (<int>)", "(<text>) is short", "(<text>) in (<list>)",
		"last is defined and last is failed", "(<condition>) and (<condition>)", "not (<condition>)", "(inventory_hostname ~ '-counter.count') is present",
	},
	"template": {
		"{{ <text> }}", "{{ <list> }}", "{{ <int> }} {{ <text> }}", "{% for x in (<list>) %}{{ x }}{{ <text> }}{% endfor %}",
		"{% set own = <list> %}{{ own.append(<int>) }}{{ own }}{{ letters }}", "{{ settings.update({'depth': <int>}) }}{{ settings }}",
		"#jinja2:variable_start_string:'[%', variable_end_string:'%]'\n[% <text> %] {{ kept }}", "{{ <text> + }}",
	},
}

var symbol = regexp.MustCompile(`<\w+>`)

type object = map[string]any

// A generator writes plays in which no host's events depend on the order in which hosts run.
type generator struct {
	*rand.Rand

	project []string // The name and then the text of each included file.
}

func (g *generator) expand(text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		forms := grammar[strings.Trim(name, "<>")]
		if depth > 2 {
			forms = forms[:3]
		}
		return g.expand(forms[g.IntN(len(forms))], depth+1)
	})
}

func (g *generator) say(text string) string { return g.expand(text, 0) }

func (g *generator) action() object {
	switch g.IntN(16) {
	case 0, 1:
		return object{"set_fact": object{g.say("<fact>"): g.say("<template>"), "cacheable": g.IntN(2) == 0}}
	case 2:
		return object{"give_facts": object{g.say("<fact>"): g.say("<template>"), "tree": object{"leaves": []int{1}}}}
	case 3, 4:
		return object{"assert": object{"that": g.say("<condition>")}}
	case 5:
		return object{"write": object{"path": "{{ inventory_hostname }}.txt", "text": g.say("{{ (<text>) | string }}")}}
	case 6:
		return object{"write": object{"path": "templates/{{ inventory_hostname }}.j2", "text": g.say("{{ '{' }}{ <int> }}")}}
	case 7:
		return object{"ping": object{"data": g.say("{{ <text> }}")}}
	case 8:
		return object{"debug": object{"var": g.say("<text>")}}
	}
	return object{"debug": object{"msg": g.say("<template>")}}
}

func (g *generator) task(depth int) (task object) {
	maybe := func(oneIn int, keyword string, value any) {
		if g.IntN(oneIn) == 0 {
			task[keyword] = value
		}
	}
	switch kind := g.IntN(8); {
	case kind == 0 && depth < 2:
		task = object{"block": g.tasks(2, depth+1), "rescue": g.tasks(1, depth+1)}
		maybe(3, "always", g.tasks(1, 2))
	case kind == 1 && depth < 2:
		text, _ := json.Marshal(g.tasks(2, depth+1))
		name := fmt.Sprintf("included%d.yml", len(g.project))
		g.project = append(g.project, name, string(text))
		task = object{"import_tasks": name}
		if g.IntN(3) > 0 {
			task = object{"include_tasks": name, "loop_control": object{"loop_var": fmt.Sprint("outer", depth)}}
			maybe(3, "loop", []int{1, 2})
		}
	default:
		task = g.action()
		task["ignore_errors"] = depth == 0 || g.IntN(2) == 0
		maybe(4, "loop", g.say("{{ <list> }}"))
		maybe(3, "register", "last")
		maybe(6, "delegate_to", []string{"localhost", "h1"}[g.IntN(2)])
		maybe(4, "changed_when", g.say("<condition>"))
		maybe(3, "notify", "handler")
	}
	maybe(3, "when", g.say("<condition>"))
	maybe(5, "vars", object{"title": g.say("{{ <int> }}")})
	return task
}

func (g *generator) tasks(count, depth int) (tasks []object) {
	for range count {
		tasks = append(tasks, g.task(depth))
	}
	return tasks
}

func (g *generator) play(number int) object {
	return object{
		"name": fmt.Sprint("play ", number), "hosts": "all", "gather_facts": false,
		"strategy": []string{"linear", "free", "host_pinned"}[number%3],
		"tasks":    []object{{"block": g.tasks(3, 0), "rescue": []object{{"debug": object{"msg": "rescued"}}}}},
		"handlers": []object{{"name": "handler", "debug": object{"msg": g.say("<template>")}, "ignore_errors": true}},
	}
}

// TestGeneratedPlays has 30 plays on the newest core. TEMPLATES_PLAYS=500 makes it longer, and
// TEMPLATES_SEED picks others.
func TestGeneratedPlays(t *testing.T) {
	t.Parallel()
	checkGenerated(t, harness.Env(t, "new"))
}

func checkGenerated(t *testing.T, env harness.Environment) {
	t.Helper()
	const playsInARun = 30
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TEMPLATES_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	left, err := strconv.Atoi(cmp.Or(os.Getenv("TEMPLATES_PLAYS"), fmt.Sprint(playsInARun)))
	require.NoError(t, err)
	for ; left > 0; left, seed = left-playsInARun, seed+1 {
		t.Logf("TEMPLATES_SEED=%d", seed)
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		var plays []object
		for number := range min(left, playsInARun) {
			plays = append(plays, g.play(number))
		}
		text, err := json.MarshalIndent(plays, "", " ")
		require.NoError(t, err)
		run := func(way harness.Way) map[string][]any {
			p := newProject(t)
			files := append([]string{"h1.txt", "", "h2.txt", "", "templates/h1.j2", "", "templates/h2.j2", ""}, g.project...)
			for i := 0; i < len(files); i += 2 {
				p.Write(files[i], files[i+1])
			}
			// The comment has Ansible read it as YAML, whose errors say where they are.
			events, _ := p.events(harness.Playbook{Env: env, Way: way, Hosts: 2, Pipelining: true, Plays: "#\n" + string(text)})
			return events
		}
		assertSameEvents(t, run(harness.Stock), run(harness.Run))
	}
}
