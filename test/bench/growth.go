package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
)

//go:embed growth.py
var growthPlugin string

var mainGrowth = newMetric("main_growth", "Memory of Ansible's main process at the end, relative to that after a tenth of the tasks", "the main process's growth")

// No two tasks have the same templates, and each replaces what the last of its kind stored.
const (
	growthTasks = `- {ansible.builtin.command: echo {N}, when: level > {N}}
- {ansible.builtin.set_fact: {latest: "{{ range(50) | map('string') | list + ['{N}'] }}"}}
- {ansible.builtin.debug: {msg: "{{ hostvars[inventory_hostname].latest | last }} {N}"}, register: shown}
- {ansible.builtin.assert: {that: "latest | last == '{N}'", quiet: true}}
- {ansible.builtin.ping: {data: "{{ level + {N} }}"}, register: pinged}
- {ansible.builtin.assert: {that: "pinged.ping | int == {N}", quiet: true}}
- {ansible.builtin.debug: {msg: "{{ item * {N} }}"}, loop: [1, 2, 3]}
- {ansible.builtin.include_tasks: included.yml, when: "level == {N}"}
- {ansible.builtin.include_vars: defaults.yml}
- {ansible.builtin.fail: {msg: "{{ lookup('file', 'defaults.yml') }} {N}"}, ignore_errors: true}`
	tasksInAGroup = 10
)

func init() {
	w := workload{name: "growth", title: "5,000 tasks", env: "new", collection: "ansible.builtin", sizes: map[contender]int{laterRun: 5000}}
	w.measure = func(ctx context.Context, opts options, dir string, found *results) error {
		sites, err := w.chosenSites(opts, dir)
		for _, s := range sites { // A size hardly varies, so one round settles it.
			found.settle(ctx, s.cell, measureGrowth(ctx, s, max(1, cmp.Or(opts.tasks, w.sizes[laterRun])/tasksInAGroup), found))
		}
		return err
	}
	register(w)
	expect(bound(w.name, mainGrowth, laterRun, "×", atMost(1.1)))
}

func measureGrowth(ctx context.Context, s *site, groups int, found *results) error {
	var sizes []uint64
	_, err := s.play(ctx, play{
		book: "- {hosts: localhost, gather_facts: false, vars: {level: 0}, tasks: [import_tasks: tasks.yml]}\n",
		files: map[string]string{
			"tasks.yml": lines(groups, growthTasks), "included.yml": "[]", "defaults.yml": "colour: green", "callback_plugins/stopwatch.py": growthPlugin,
		},
		calls: groups, unforked: true,
		check: func(s *site, _ []outcome) error { return readJSON(s.path("growth.json"), &sizes) },
	}, false, nil)
	if err != nil {
		return err
	}
	if len(sizes) != groups*tasksInAGroup {
		return fmt.Errorf("%d tasks ran, want %d", len(sizes), groups*tasksInAGroup)
	}
	early, late := mebibytes(sizes[len(sizes)/10]), mebibytes(sizes[len(sizes)-1])
	found.add(s.cell, mainGrowth, late/early)
	progress("%-18s %7.1f MiB after a tenth of the tasks, %.1f after half, %.1f at the end", s.cell, early, mebibytes(sizes[len(sizes)/2]), late)
	return nil
}
