package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"turbod/reaper"
)

var idlePSS = newMetric("idle_pss_mib", "PSS of the idle Pythons (MiB)", "idle PSS")

// defaultBudgetMiB is TURBO_MAX_MEMORY on a machine with 4 GiB or more.
const defaultBudgetMiB = 1024

func init() {
	const name, environments = "idle", 4
	register(workload{
		name: name, title: "50 parallel k8s_info in each of four environments", env: "new", collection: "kubernetes.core",
		start: startKube, untimed: true, after: measureIdlePythons,
		sizes: map[contender]int{turbodRun: 50},
		play: func(_ *stage, size int) play {
			p := play{inventory: fmt.Sprintf("h[1:%d] ansible_connection=local\n", size), hosts: size}
			// The SDK reads KUBECONFIG as it is imported, so each value needs Pythons of its own.
			for i := range environments {
				p.tasks = append(p.tasks, task{
					yaml: fmt.Sprintf(`kubernetes.core.k8s_info: {kind: Namespace, name: default}, environment: {KUBECONFIG: "{{ playbook_dir }}/config%d"}`, i),
					want: `"phase": "Active"`,
				})
			}
			p.prepare = func(s *site) error {
				config, err := os.ReadFile(s.path("../kubeconfig"))
				for i := range environments {
					err = errors.Join(err, os.WriteFile(s.path(fmt.Sprint("config", i)), config, 0o600))
				}
				return err
			}
			return p
		},
	})
	expect(bound(name, idlePSS, turbodRun, " MiB", atMost(defaultBudgetMiB)))
}

// measureIdlePythons adds up what the kernel says of every process below the daemon.
func measureIdlePythons(ctx context.Context, s *site, t trial, found *results) error {
	time.Sleep(idleSettle)
	daemons, err := s.daemons(ctx)
	if err != nil || len(daemons) != 1 {
		return errors.Join(err, fmt.Errorf("want one daemon, got %+v", daemons))
	}
	total, count := 0.0, 0
	for _, p := range t.processes.members() {
		if p.pid != daemons[0].PID {
			total, count = total+mebibytes(reaper.PSS(p.pid)), count+1
		}
	}
	found.add(s.cell, idlePSS, total)
	progress("%-18s %7.0f MiB in %d idle Pythons", s.cell, total, count)
	return nil
}
