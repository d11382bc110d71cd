package unforked

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// grammar has the forms of each symbol, simplest first. <name> stands for one of a symbol's forms.
var grammar = map[string][]string{
	"fact": {"alpha", "beta", "gamma"},
	"int": {
		"2", "number | int", "double | int", "(<list>) | length", "(<int>) + (<int>)", "<fact> | default('') | string | length",
		"hostvars.h1.double | int", "hostvars[twin].age | default(0) | int", "members | length", "age | default(0) | int",
		"(<text>) | own.things.count", "counted | int", "meddler | int", "letters | own.things.push(<int>)",
	},
	"text": {
		"'word'", "inventory_hostname", "title", "<fact> | default('unset')", "<fact>", "item | default('no item')", "(<text>) | trim",
		"(<text>) | string | basename", "(<text>) ~ (<int>)", "(<list>) | join('-')", "(<text>) if (<condition>) else (<text>)", "appender", "broken",
		"hostvars[inventory_hostname].<fact> | default('unset')", "hostvars[twin].<fact> | default('unset')", "hostvars.h2.title",
		"ansible_facts.<fact> | default('unset')", "lookup('file', inventory_hostname ~ '.yml')", "lookup('template', 'outer.j2')",
		"lookup('file', 'absent', errors='warn')", "lookup('env', 'FOR_ONE_TASK')", "lookup('pipe', 'echo ' ~ title ~ ' | tee -a calls.log')",
		"last.msg | default('none')", "last.stdout | default('none')", "(<text>) | no_such", "vars.title", "'const' | upper",
		"(<text>) | own.things.retired", "(<text>) | own.things.noisy", "lookup('vars', 'counted')",
	},
	"list": {
		"letters", "[1, 2]", "[]", "settings.names", "(<list>) + [<text>]", "half_broken", "members | sort", "group_names",
		"last.results | default([]) | map(attribute='item') | list", "(<list>) | select('own.things.first') | list", "query('own.things.meddle')",
	},
	"condition": {
		"true", "false", "number | int == 1", "<fact> is defined", "(<int>) > (<int>)", "(<text>) in (<list>)", "(<text>) | string is abs",
		"last is defined and last is failed", "last is defined and last is changed", "(<condition>) and (<condition>)", "not (<condition>)",
		"(<change>) is none", "('host_vars/' ~ twin ~ '.yml') is exists", "(<text>) is own.things.first",
	},
	"change": {
		"letters.append(<int>)", "settings.update({'depth': <int>})", "members.add(<int>)", "groups.all.append('x')",
		"hostvars[twin].members.add(<int>)", "(ansible_facts.tree | default({})).clear()", "(last | default({})).update(msg=<text>)",
	},
	"template": {
		"{{ <text> }}", "{{ <list> }}", "{{ <int> }} {{ <text> }}", "{% for x in (<list>) %}{{ x }}{{ <text> }}{% endfor %}",
		"{% set mine = <list> %}{{ mine.append(<int>) }}{{ mine }}{{ letters }}", "{{ <change> }}{{ [letters, settings, members | sort] | string }}",
		"#jinja2:variable_start_string:'[%', variable_end_string:'%]'\n[% <text> %] {{ kept }}", "{{ <text> + }}",
	},
	// Each host has files of its own, and a twin that is in no play.
	"file": {"{{ inventory_hostname }}.yml", "templates/{{ inventory_hostname }}.j2", "host_vars/{{ twin }}.yml"},
}

var (
	symbol    = regexp.MustCompile(`<\w+>`)
	ownPlugin = regexp.MustCompile(`own\.things|counted|meddler`)
)

type object = map[string]any

// A generator writes playbooks in which no host's events depend on the order in which hosts run.
type generator struct {
	*rand.Rand

	files map[string]string
	// These hold for the playbook under way.
	strategy   string
	ownPlugins bool
}

func (g *generator) expand(text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		forms := grammar[strings.Trim(name, "<>")]
		if depth > 2 {
			forms = forms[:3]
		}
		if !g.ownPlugins {
			forms = slices.DeleteFunc(slices.Clone(forms), ownPlugin.MatchString)
		}
		return g.expand(forms[g.IntN(len(forms))], depth+1)
	})
}

func (g *generator) say(text string) string { return g.expand(text, 0) }

// simply uses only the first forms, which call no plugin.
func (g *generator) simply(text string) string { return g.expand(text, 3) }

func (g *generator) module() object {
	switch g.IntN(5) {
	case 0:
		return object{"ping": object{"data": g.say("{{ <text> }}")}}
	case 1:
		return object{"copy": object{"dest": g.say("{{ playbook_dir }}/<file>"), "content": g.say("age: {{ <int> }}"), "mode": "0644"}}
	case 2:
		return object{"template": object{"src": "outer.j2", "dest": "{{ data }}/{{ inventory_hostname }}", "mode": "0644"}}
	}
	return object{
		"shell":       g.say("echo {{ inventory_hostname }} $FOR_ONE_TASK {{ (<int>) | quote }} | tee -a calls.log"),
		"environment": object{"FOR_ONE_TASK": g.say("{{ <int> }}")},
	}
}

func (g *generator) action() object {
	switch g.IntN(20) {
	case 0, 1, 2:
		return object{"set_fact": object{g.say("<fact>"): g.say("<template>"), "cacheable": g.IntN(2) == 0}}
	case 3:
		return object{"own.things.give_facts": object{g.say("<fact>"): g.say("<template>"), "tree": object{"leaves": []int{1}}}}
	case 4, 5:
		return object{"assert": object{"that": g.say("<condition>")}}
	case 6, 7:
		return object{"own.things.write": object{"path": g.say("<file>"), "text": g.say("age: {{ <int> }}")}}
	case 8:
		return object{"include_vars": "{{ inventory_hostname }}.yml"}
	case 9, 10:
		return g.module()
	case 11:
		return object{"debug": object{"var": g.say("<text>")}}
	case 12:
		return object{"fail": object{"msg": g.say("<template>")}}
	}
	return object{"debug": object{"msg": g.say("<template>")}}
}

// write returns the name of a new file. Its comment has Ansible read it as YAML, whose errors say where they are.
func (g *generator) write(pattern string, content any) string {
	text, _ := json.MarshalIndent(content, "", " ")
	name := fmt.Sprintf(pattern, len(g.files))
	g.files[name] = "#\n" + string(text)
	return name
}

func (g *generator) task(depth int) (task object) {
	maybe := func(oneIn int, keyword string, value any) {
		if g.IntN(oneIn) == 0 {
			task[keyword] = value
		}
	}
	switch kind := g.IntN(12); {
	case kind == 0 && depth < 2:
		task = object{"block": g.tasks(2, depth+1), "rescue": g.tasks(1, depth+1)}
		maybe(3, "always", g.tasks(1, 2))
	case kind == 1 && depth < 2:
		task = object{"include_tasks": g.write("included%d.yml", g.tasks(2, depth+1)), "loop_control": object{"loop_var": fmt.Sprint("outer", depth)}}
		maybe(3, "loop", []int{1, 2})
	case kind == 2 && depth < 2:
		if task = (object{"import_tasks": g.write("imported%d.yml", g.tasks(2, depth+1))}); g.IntN(2) == 0 {
			path := g.write("roles/role%d/tasks/main.yml", g.tasks(2, depth+1))
			task = object{"include_role": object{"name": strings.Split(path, "/")[1]}}
		}
	default:
		task = g.action()
		task["ignore_errors"] = depth == 0 || g.IntN(2) == 0
		maybe(4, "loop", g.say("{{ <list> }}"))
		maybe(3, "register", "last")
		maybe(4, "changed_when", g.say("<condition>"))
		maybe(10, "failed_when", g.say("<condition>"))
		maybe(3, "notify", "handler")
		maybe(12, "no_log", true)
		maybe(12, "check_mode", true)
		if g.strategy == "linear" {
			maybe(12, "run_once", true)
		}
		if g.IntN(12) == 0 {
			task["until"], task["retries"], task["delay"] = g.say("<condition>"), 1, 0
		}
		if g.IntN(6) == 0 {
			task["delegate_to"] = []string{"localhost", "h1", "{{ twin }}", "{{ twin }}"}[g.IntN(4)]
			task["delegate_facts"] = task["delegate_to"] == "{{ twin }}" && g.IntN(2) == 0
			if task["loop"] != nil { // Up to core 2.14, the main process evaluates it.
				task["loop"] = g.simply("{{ <list> }}")
			}
		}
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

// playbook writes one, and returns its file's name.
func (g *generator) playbook(number int) string {
	g.strategy, g.ownPlugins = strategies[number%len(strategies)], g.IntN(2) == 0
	play := object{
		"name": fmt.Sprint("playbook ", number), "hosts": "h1,h2", "gather_facts": false, "strategy": g.strategy, "tags": "either",
		"tasks":    []object{{"block": g.tasks(5, 0), "rescue": []object{{"debug": object{"msg": "rescued"}}}}},
		"handlers": []object{{"name": "handler", "debug": object{"msg": g.say("<template>")}, "ignore_errors": true}},
	}
	if g.IntN(8) == 0 {
		play["serial"] = 1
	}
	return g.write("playbook%d.yml", []object{play})
}
