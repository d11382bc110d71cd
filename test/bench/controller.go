package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"turbod/test/envs"
)

// The workloads here spend most of their time in Ansible's own process.

const forksOfAFleet = "25"

func init() {
	const builtin = "ansible.builtin"
	for _, b := range []book{
		{name: "hardening", title: "The hardening role over SSH with sudo", size: 600, start: startHardening, unforked: true},
		{
			name: "debops", title: "Eight DebOps roles in check mode, over SSH with sudo", start: startDebOps,
			moreCollections: []string{"ansible.posix", "ansible.utils", "community.general"},
		},
		{name: "fleet", title: "100 hosts over SSH with sudo, with 25 forks", size: 100, start: startFleet, unforked: true},
		{name: "skipped", title: "40 skipped tasks on 30 hosts", size: 40, start: startSkipped, noModules: true, unforked: true},
		{name: "hostvars", title: "10 hosts each render 200 hosts' variables", size: 200, start: startHostvars},
	} {
		b.collection, b.directory, b.long = builtin, b.name, true
		register(b.workload())
	}
	expect(
		speedUp("hardening", laterRun, mitogen, atLeast(2)),
		cost("hardening", controllerCPU, laterRun, mitogen, atMost(0.33)),
		cost("hardening", hostsCPU, laterRun, release.of[laterRun], atMost(0.7)),
		speedUp("debops", laterRun, mitogen, goal{}),
		cost("fleet", controllerCPU, laterRun, mitogen, atMost(0.33)),
		cost("fleet", mainCPU, laterRun, release.of[laterRun], atMost(1)),
		target{
			what:    "A skipped task on 30 hosts: turbod, later run, speed-up over Stock",
			figures: []figure{{cell{"skipped", stock}, repeatedSeconds}, {cell{"skipped", laterRun}, repeatedSeconds}},
			value:   ratio, unit: "×", goal: atLeast(5),
		},
		speedUp("hostvars", laterRun, stock, atLeast(3)),
	)
}

func startHardening(_ string, tasks int) (*setting, error) {
	where, err := startRemoteRole(0)("", 0)
	if err == nil {
		where.files = hardeningRole(tasks)
	}
	return where, err
}

func startDebOps(string, int) (*setting, error) {
	venv, err := envs.Path("debops")
	if err != nil {
		return nil, err
	}
	found, _ := filepath.Glob(venv + "/lib/*/site-packages/debops/_data/ansible/collections")
	if found == nil {
		return nil, fmt.Errorf("%s holds no collection of DebOps", venv)
	}
	where, err := startRemoteRole(0)("", 0)
	if err == nil {
		where.args, where.environ = []string{"--check"}, append(where.environ, "ANSIBLE_COLLECTIONS_PATH=installed:"+found[0])
	}
	return where, err
}

// startFleet gives each host a connection of its own, though all lead to one machine.
func startFleet(_ string, hosts int) (*setting, error) {
	where, err := startRemoteRole(0)("", 0)
	if err == nil {
		where.inventory = strings.NewReplacer("target", fmt.Sprintf("h[1:%d]", hosts), " ansible_host=127.0.0.1", "").Replace(where.inventory)
		where.args = []string{"--forks", forksOfAFleet}
	}
	return where, err
}

func startSkipped(_ string, tasks int) (*setting, error) {
	where, err := startLocalRole("", 0)
	where.inventory = "h[1:30] ansible_connection=local\n"
	where.files = map[string]string{"tasks.yml": lines(tasks, "- {ansible.builtin.command: echo {N}, when: level | int > {N} and role == 'web'}")}
	return where, err
}

func startHostvars(_ string, hosts int) (*setting, error) {
	where, err := startLocalRole("", 0)
	where.inventory = "[nodes]\n" + lines(hosts, "h{N} ansible_connection=local number={N}")
	return where, err
}

// lines repeats a text, with its number from 1 in place of {N}.
func lines(count int, text string) (all string) {
	for n := range count {
		all += strings.ReplaceAll(text, "{N}", fmt.Sprint(n+1)) + "\n"
	}
	return all
}
