package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"turbod/reaper"
	"turbod/test/backend"
)

var (
	wireKiB       = newMetric("wire_kib", "Bytes on the wire, both ways (KiB)", "bytes on the wire")
	roundTrips    = newMetric("round_trips", "Round trips that a task waits for", "round trips")
	controllerCPU = newMetric("controller_cpu_s", "CPU time on the controller (s)", "controller CPU")
	linkPSS       = newMetric("link_pss_mib", "Controller PSS for each idle link, with its shared connection (MiB)", "PSS for each link")
)

const (
	repeatedCall = "link-wire"
	firstContact = "link-first-contact"
	laterContact = "link-later-contact"
	fleet        = "link-fleet"
	fewIdle      = "link-idle"
	manyIdle     = "link-idle-200"
)

var remotePing = remoteKinds[0].task

func init() {
	register(workload{
		name: repeatedCall, title: "A repeated module call over SSH", env: "new", collection: "ansible.builtin", measure: measureWire,
		rows: []row{{name: firstContact, title: "One ping of a new host"}, {name: laterContact, title: "One ping in a later run"}},
	})
	register(workload{name: fleet, title: "10 pings of 20 hosts, with 20 forks", env: "new", collection: "ansible.builtin", measure: measureFleet})
	register(workload{
		name: fewIdle, title: "20 idle links", env: "new", collection: "ansible.builtin", measure: measureIdleLinks,
		rows: []row{{name: manyIdle, title: "200 idle links"}},
	})
	expect(
		bound(repeatedCall, roundTrips, runSSH, "", below(1.5)),
		bound(repeatedCall, wireKiB, runSSH, " KiB", below(8)),
		bound(firstContact, wireKiB, runSSH, " KiB", below(6<<10)),
		bound(laterContact, wireKiB, runSSH, " KiB", below(300)),
		cost(fleet, controllerCPU, runSSH, mitogen, below(1)),
		bound(fewIdle, linkPSS, runSSH, " MiB", below(5)),
		bound(manyIdle, linkPSS, runSSH, " MiB", below(5)),
	)
}

func farSite(opts options, name string, c contender, dir string) (*site, error) {
	s, err := workload{name: name, env: "new", collection: "ansible.builtin"}.newSite(opts, c, dir)
	if err == nil {
		s.environ = append(s.environ, farEnviron...)
	}
	return s, err
}

func pings(inventory string, hosts, count int) play {
	return play{inventory: inventory, hosts: hosts, tasks: slices.Repeat([]task{remotePing}, count)}
}

// measureWire counts round trips by what a long one adds to a task: the removal of its temporary
// directory also crosses the wire, but nothing waits for it.
func measureWire(ctx context.Context, opts options, dir string, found *results) error {
	const calls, roundTrip = 20, 200 * time.Millisecond
	near, err := startFarHost(0)
	if err != nil {
		return err
	}
	defer near.close()
	slow, err := backend.StartDelayProxy(near.Addr(), roundTrip)
	if err != nil {
		return err
	}
	defer slow.Close()
	s, err := farSite(opts, repeatedCall, runSSH, dir)
	if err != nil {
		return err
	}
	var kibibytes, millis []float64
	for _, run := range []struct {
		far   *farHost
		count int
	}{{near, 1}, {near, 1}, {near, 1 + calls}, {&farHost{near.Host, slow}, 1 + calls}} {
		p, before := pings(run.far.inventory("target"), 1, run.count), run.far.proxy.Traffic()
		t, err := s.play(ctx, p, false, nil)
		if err != nil {
			return err
		}
		after := run.far.proxy.Traffic()
		_, steady := taskTimes(p, t.ends)
		kibibytes = append(kibibytes, float64(after.Sent+after.Received-before.Sent-before.Received)/1024)
		millis = append(millis, steady[""])
	}
	found.add(cell{firstContact, runSSH}, wireKiB, kibibytes[0])
	found.add(cell{laterContact, runSSH}, wireKiB, kibibytes[1])
	found.add(s.cell, wireKiB, (kibibytes[2]-kibibytes[1])/calls)
	found.add(s.cell, roundTrips, (millis[3]-millis[2])/float64(roundTrip.Milliseconds()))
	return nil
}

// measureFleet counts every process that a run causes here, since we reap them all. The host's
// own are reaped by its process 1.
func measureFleet(ctx context.Context, opts options, dir string, found *results) error {
	const hosts, tasks = 20, 10
	far, err := startFarHost(0)
	if err != nil {
		return err
	}
	defer far.close()
	var sites []*site
	for _, c := range []contender{mitogen, runSSH} {
		s, err := farSite(opts, fleet, c, dir)
		if err == nil { // Caches are filled, and the agent is there.
			_, err = s.play(ctx, pings(far.inventory("h1"), 1, 1), false, nil)
		}
		if err != nil {
			return err
		}
		sites = append(sites, s)
	}
	for range min(opts.rounds, 2) {
		for _, s := range sites {
			if err := far.Restart(); err != nil {
				return err
			}
			before := reapedCPU()
			if _, err := s.play(ctx, pings(far.inventory(fmt.Sprintf("h[1:%d]", hosts)), hosts, tasks), false, nil); err != nil {
				return err
			}
			used := (reapedCPU() - before).Seconds()
			found.add(s.cell, controllerCPU, used)
			progress("%-18s %7.2f s of CPU", s.cell, used)
		}
		slices.Reverse(sites)
	}
	return nil
}

func reapedCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

const holdingBook = `- hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.ping:
    - ansible.builtin.raw: cd {{ playbook_dir }}; touch idle; while [ -e idle ]; do sleep 0.1; done
      delegate_to: localhost
      run_once: true
`

// keepLinks lets the first link outlast 200 logins, which can take longer than either default.
var keepLinks = []string{"TURBO_TTL=10m", "ANSIBLE_SSH_ARGS=-C -o ControlMaster=auto -o ControlPersist=10m"}

func measureIdleLinks(ctx context.Context, opts options, dir string, found *results) error {
	far, err := startFarHost(0)
	if err != nil {
		return err
	}
	defer far.close()
	s, err := farSite(opts, fewIdle, runSSH, dir)
	if err != nil {
		return err
	}
	if _, err := s.play(ctx, pings(far.inventory("h1"), 1, 1), false, nil); err != nil {
		return err
	}
	for name, hosts := range map[string]int{fewIdle: 20, manyIdle: 200} {
		playing, stop := context.WithCancel(ctx)
		measured := make(chan error, 1)
		go func() {
			each, err := idleLinkPSS(playing, s, hosts)
			if err == nil {
				found.add(cell{name, runSSH}, linkPSS, each)
			}
			measured <- errors.Join(err, os.RemoveAll(s.path("idle")))
		}()
		_, err := s.play(ctx, play{
			book: holdingBook, inventory: far.inventory(fmt.Sprintf("h[1:%d]", hosts)), calls: hosts,
			environ: keepLinks, check: func(*site, []outcome) error { return nil },
		}, false, nil)
		stop()
		if err = errors.Join(err, <-measured); err != nil {
			return err
		}
	}
	return nil
}

// idleLinkPSS waits for holdingBook's last task, and shares the helper and every ssh among the links.
func idleLinkPSS(ctx context.Context, s *site, links int) (float64, error) {
	for _, err := os.Stat(s.path("idle")); err != nil; _, err = os.Stat(s.path("idle")) {
		select {
		case <-ctx.Done():
			return 0, errors.New("the playbook ended before its links were idle")
		case <-time.After(100 * time.Millisecond):
		}
	}
	total, count := 0.0, 0
	for _, p := range descendants() {
		args := strings.Join(reaper.ProcessID{PID: p.pid}.Args(), " ")
		if strings.HasPrefix(args, "ssh ") || strings.HasPrefix(args, "ssh: ") || strings.HasPrefix(args, s.opts.turbod()+" helper") {
			total, count = total+mebibytes(reaper.PSS(p.pid)), count+1
		}
	}
	if count != 2*links+1 {
		return 0, fmt.Errorf("%d links have %d processes", links, count)
	}
	return total / float64(links), nil
}
