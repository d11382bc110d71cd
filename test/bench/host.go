package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"turbod/protocol"
	"turbod/protocol/settings"
	"turbod/reaper"
	"turbod/test/backend"
)

var (
	hostPeak = newMetric("host_peak_mib", "Peak PSS of all processes on a host (MiB)", "the host's peak PSS")
	hostLeft = newMetric("host_left_mib", "PSS that stays on a host after the TTL (MiB)", "the PSS that stays")

	// Without TURBO_STRICT, which would start a daemon for every call.
	defaultSSH = newContender("default-ssh", way{title: "turbod run --ssh, default settings", adjust: underRun("--ssh", "--report", "report.json")})
)

func init() {
	register(hostWorkload("host-crowd", "25 modules of 4 collections, as 3 users", "crowd.yml", hostPeak))
	register(hostWorkload("host-users", "One ping each for 20 become users", "users.yml", hostPeak))
	register(hostWorkload("host-job", "Nine modules and a long async job", "job.yml", hostLeft))
	expect(
		cost("host-crowd", hostPeak, defaultSSH, mitogen, atMost(1.25)),
		bound("host-users", hostPeak, defaultSSH, " MiB", atMost(150)),
		cost("host-job", hostLeft, defaultSSH, stock, atMost(2)),
	)
}

// hostWorkload measures what a play costs a host that has no limit.
func hostWorkload(name, title, file string, figure metric) workload {
	w := workload{
		name: name, title: title, env: "new", collection: "community.general", moreCollections: []string{"ansible.posix", "community.crypto"},
		sizes: map[contender]int{stock: 1, mitogen: 1, defaultSSH: 1}, once: []contender{stock, mitogen},
	}
	w.measure = func(ctx context.Context, opts options, dir string, found *results) error {
		sites, err := w.chosenSites(opts, dir)
		if err != nil {
			return err
		}
		text, err := playbookFiles.ReadFile("playbooks/host/" + file)
		if err != nil {
			return err
		}
		var agreed bookTrials
		w.interleave(ctx, sites, opts.rounds, found, func(ctx context.Context, s *site, found *results) error {
			return measureHost(ctx, s, play{book: string(text), check: agreed.check}, figure, found)
		})
		return nil
	}
	return w
}

func measureHost(ctx context.Context, s *site, p play, figure metric, found *results) error {
	host, err := backend.StartHost()
	if err != nil {
		return err
	}
	defer host.Close()
	if _, err := host.Shell("for n in $(seq 0 19); do useradd -m user$n; done"); err != nil {
		return err
	}
	first, err := reaper.Look(host.InitPID())
	if err != nil {
		return err
	}
	size := func() (sum float64) {
		for _, process := range first.Descendants() {
			sum += mebibytes(reaper.PSS(process.PID))
		}
		return sum
	}
	p.inventory = host.InventoryLine("target", "deploy", host.Port)
	p.environ = []string{"TURBO_STRICT=0", "ANSIBLE_PIPELINING=false", "ANSIBLE_REMOTE_TMP=~/.ansible/tmp", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3"}
	peak := watchPeak(size)
	_, err = s.play(ctx, p, false, func(trial) error {
		if figure == hostLeft { // The login stays for longer than that.
			time.Sleep(settings.DefaultTTL + idleSettle)
			found.add(s.cell, hostLeft, size())
			progress("%-18s %7.0f MiB stay", s.cell, size())
		}
		return checkHostWasServed(s)
	})
	highest := peak()
	found.add(s.cell, hostPeak, highest)
	progress("%-18s %7.0f MiB at the peak", s.cell, highest)
	return err
}

// hostCPU is the time of a host's processes, and of all that they have reaped. Without a host it is zero.
func hostCPU(host *backend.Host) (sum time.Duration) {
	if host == nil {
		return 0
	}
	const userTime, times, tick = 11, 4, 10 * time.Millisecond // As proc_pid_stat(5) has them, after the name.
	paths, _ := filepath.Glob(host.Path("/proc/[0-9]*/stat"))
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			for _, field := range strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))[userTime:][:times] {
				ticks, _ := strconv.Atoi(field)
				sum += time.Duration(ticks) * tick
			}
		}
	}
	return sum
}

// checkHostWasServed keeps a low figure from meaning that the host stayed stock.
func checkHostWasServed(s *site) error {
	var report struct {
		Cold []struct{ Code, Reason string }
		Warm int `json:"calls_warm"`
	}
	if s.contender != defaultSSH {
		return nil
	}
	if err := readJSON(s.path("report.json"), &report); err != nil {
		return err
	}
	for _, why := range report.Cold {
		if why.Code != protocol.CodeFirstCall {
			return fmt.Errorf("a call ran cold: %s", why.Reason)
		}
	}
	if report.Warm+len(report.Cold) == 0 {
		return errors.New("no call reached turbod")
	}
	return nil
}
