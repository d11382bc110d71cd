package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
)

// measure runs the chosen workloads one after another, so that no back end idles beside another's runs.
func measure(ctx context.Context, opts options) (*results, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	// Not TMPDIR: turbo mode and ssh put sockets below it, and a socket's path is short.
	dir, err := os.MkdirTemp("/tmp", "tbench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	found := newResults()
	for _, w := range workloads {
		if slices.Contains(opts.workloads, w.name) {
			found.settle(ctx, cell{workload: w.name}, measureWorkload(ctx, opts, w, dir, found))
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if slices.Contains(opts.workloads, callsWorkload) {
		found.settle(ctx, cell{workload: callsWorkload}, measureCalls(ctx, opts, dir, found))
	}
	return found, context.Cause(ctx)
}

// measureWorkload interleaves the contenders: each round runs them all, and starts with the next
// one, so that drift in the machine's speed falls on all alike.
func measureWorkload(ctx context.Context, opts options, w workload, dir string, found *results) error {
	var sites []*site
	for _, c := range contenders {
		if w.sizes[c] > 0 && slices.Contains(opts.contenders, string(c)) {
			s, err := newSite(opts, w.env, filepath.Join(dir, w.name+"-"+string(c)))
			if err != nil {
				return err
			}
			s.cell, s.collection = cell{w.name, c}, w.collection
			if err := s.showOnly(w.collection, "cloud.common"); err != nil {
				return err
			}
			sites = append(sites, s)
		}
	}
	if len(sites) == 0 {
		return nil
	}
	stage, err := w.start(dir)
	if err != nil {
		return err
	}
	defer stage.close()

	for _, s := range sites {
		s.environ = append(s.environ, stage.environ...)
		if opts.memory && s.contender != floor && ctx.Err() == nil {
			size := min(w.memorySize, cmp.Or(opts.tasks, w.memorySize))
			found.settle(ctx, s.cell, sampleMemory(ctx, s, w.play(stage, size), found))
		}
	}
	for round := range opts.rounds {
		for i := range sites {
			s := sites[(i+round)%len(sites)]
			if ctx.Err() != nil || found.failed[s.cell] || s.contender == w.once && round != opts.rounds/2 {
				continue
			}
			size := cmp.Or(opts.tasks, w.sizes[s.contender])
			found.settle(ctx, s.cell, timePlay(ctx, s, w, w.play(stage, size), found))
		}
	}
	return nil
}

func sampleMemory(ctx context.Context, s *site, p play, found *results) error {
	t, err := s.play(ctx, p, true)
	if err != nil {
		return err
	}
	found.add(s.cell, peakMiB, t.peakMiB)
	progress("%-18s %7.0f MiB at the peak", s.cell, t.peakMiB)
	return nil
}

func timePlay(ctx context.Context, s *site, w workload, p play, found *results) error {
	t, err := s.play(ctx, p, false)
	if err != nil {
		return err
	}
	if w.whole {
		found.add(s.cell, wholeSeconds, t.seconds)
		progress("%-18s %7.2f s", s.cell, t.seconds)
		return nil
	}
	first, steady := taskTimes(t.ends)
	found.add(s.cell, taskMillis, steady)
	if s.contender != floor { // Its first call may be the one that records the answer.
		found.add(s.cell, firstMillis, first)
	}
	progress("%-18s %7.1f ms a task, %.0f ms for the first, %.2f s in all", s.cell, steady, first, t.seconds)
	return nil
}
