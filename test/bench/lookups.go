package main

import (
	"fmt"
	"slices"
)

func init() {
	registerLookup("lookup-k8s", "k8s lookup", "kubernetes.core", startKube,
		task{yaml: "kubernetes.core.k8s_info: {kind: Namespace, name: default}", want: "Active"},
		"lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').status.phase", "Active")
	registerLookup("lookup-ssm", "ssm_parameter lookup", "community.aws", startMoto,
		task{yaml: "community.aws.ssm_parameter: {name: colour, value: green, overwrite_value: always}", changed: true},
		"lookup('amazon.aws.ssm_parameter', 'colour') | upper", "GREEN") // Ansible masks the value itself.

	for _, b := range []book{
		{name: "lookups", title: "Twenty k8s lookups"},
		{name: "lookups-2.20", title: "Twenty k8s lookups on core 2.20", env: "core-2.20"},
	} {
		b.collection, b.directory, b.start, b.noModules = "kubernetes.core", "lookups", startLookups, true
		register(b.workload())
		expect(speedUp(b.name, laterRun, stock, atLeast(3)))
	}
}

func startLookups(dir string, _ int) (*setting, error) {
	kube, err := startKube(dir)
	if err != nil {
		return nil, err
	}
	return &setting{stage: *kube, reset: func(*site) ([]string, error) { return nil, nil }}, nil
}

// registerLookup adds a play of pings, then lookups, then pings again, which show what the
// lookups' libraries cost the tasks that do not use them.
func registerLookup(name, title, collection string, start func(string) (*stage, error), setUp task, expression, want string) {
	before, after := name+"-before", name+"-after"
	register(workload{
		name: name, title: title, env: "new", collection: collection, moreCollections: []string{"amazon.aws"}, start: start,
		rows:  []row{{name: before, title: "ping before the " + title + "s"}, {name: after, title: "ping after the " + title + "s"}},
		sizes: map[contender]int{stock: 3, mitogen: 6, turbodRun: 20}, once: []contender{stock},
		play: func(_ *stage, size int) play {
			lookup := task{yaml: fmt.Sprintf(`ansible.builtin.debug: {msg: "{{ %s }}"}`, expression), want: want}
			first := lookup
			first.untimed, setUp.untimed = true, true
			pings := func(row string) []task {
				return slices.Repeat([]task{{yaml: "ansible.builtin.ping: {}", want: "pong", row: row}}, size)
			}
			opening := []task{setUp, {yaml: "ansible.builtin.ping: {}", want: "pong", untimed: true}}
			tasks := slices.Concat(opening, pings(before), []task{first, first, first}, slices.Repeat([]task{lookup}, size), pings(after))
			return play{hosts: 1, tasks: tasks, calls: 2 + 2*size}
		},
	})
	expect(
		speedUp(name, turbodRun, stock, atLeast(4)),
		target{
			what:    "ping: turbod run, time after the " + title + "s relative to before them",
			figures: []figure{{cell{after, turbodRun}, taskMillis}, {cell{before, turbodRun}, taskMillis}},
			value:   ratio, unit: "×", goal: atMost(1.15),
		},
	)
}
