package main

import (
	"fmt"
	"strings"
)

// hardeningRole generates the tasks and defaults of a role in the style of the public compliance
// roles. It repeats one section of 20 tasks, of which 10 are skipped, with 13 defaults of its own.
func hardeningRole(tasks int) map[string]string {
	const role, tasksInASection = "roles/hardening/", 20
	template := func(name string) string {
		text, _ := playbookFiles.ReadFile("playbooks/hardening/section/" + name) // It is embedded.
		return string(text)
	}
	sections := max(1, tasks/tasksInASection)
	files := map[string]string{
		role + "defaults/main/sections.yml": lines(sections, template("defaults.yml")),
		role + "tasks/sections.yml":         "",
	}
	for n := 1; n <= sections; n++ {
		files[fmt.Sprintf("%stasks/section%d.yml", role, n)] = strings.ReplaceAll(template("tasks.yml"), "{N}", fmt.Sprint(n))
		how := []string{"import_tasks", "include_tasks"}[n%2]
		files[role+"tasks/sections.yml"] += fmt.Sprintf("- {ansible.builtin.%s: section%d.yml, when: hard_section_%[2]d}\n", how, n)
	}
	return files
}
