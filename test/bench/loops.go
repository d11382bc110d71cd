package main

import "fmt"

func init() {
	const constant, varying = "loop", "loop-varying"
	register(workload{
		name: constant, title: "command loop, per item", env: "new", collection: "ansible.builtin", start: startNothing,
		rows:  []row{{name: varying, title: "command loop, each item with its own environment"}},
		sizes: map[contender]int{stock: 2, mitogen: 40, turbodRun: 40, release.of[turbodRun]: 40},
		once:  []contender{stock},
		play: func(_ *stage, size int) play {
			loop := func(row, password, last string) task {
				return task{
					yaml: fmt.Sprintf(`ansible.builtin.command: printenv PGPASSWORD, environment: {PGPASSWORD: "%s"}, loop: "{{ range(%d) | list }}"`,
						password, size),
					changed: true, want: `"stdout": "` + last + `"`, row: row, items: size,
				}
			}
			// Both values are templates, so that Ansible's own work is the same.
			return play{hosts: 1, tasks: []task{
				{yaml: "ansible.builtin.command: echo first, environment: {PGPASSWORD: word0}", changed: true, want: "first"},
				loop(constant, "word{{ item * 0 }}", "word0"),
				loop(varying, "word{{ item + 1 }}", fmt.Sprint("word", size)),
			}}
		},
	})
	expect(
		target{
			what:    "command loop: turbod run, an environment for each item relative to one for all",
			figures: []figure{{cell{varying, turbodRun}, taskMillis}, {cell{constant, turbodRun}, taskMillis}},
			value:   ratio, unit: "×", goal: atMost(1.25),
		},
		speedUp(varying, turbodRun, mitogen, atLeast(1)),
	)
}
