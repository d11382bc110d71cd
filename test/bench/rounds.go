package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// measure runs the chosen workloads one after another, so that no back end idles beside another's
// runs. It saves the results after each, so an interrupt loses only the one under way.
func measure(ctx context.Context, opts options, found *results) error {
	dir, err := prepareToRun()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, w := range workloads {
		if !slices.Contains(opts.workloads, w.name) {
			continue
		}
		began := time.Now()
		delete(found.records, w.name)
		setting := found.record(w.name)
		setting.Partial, setting.Rounds, setting.Machine = opts.partial(), opts.rounds, describeMachine()
		if setting.Software, err = describeSoftware(w.env); err != nil {
			return err
		}
		how := w.measure
		if how == nil {
			how = w.measurePlays
		}
		found.settle(ctx, cell{workload: w.name}, how(ctx, opts, dir, found))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		progress("%-18s took %s", w.name, time.Since(began).Round(time.Second))
		if opts.save != "" {
			if err := found.save(opts.save); err != nil {
				return err
			}
		}
	}
	return nil
}

// measurePlays interleaves the contenders: each round runs them all, and starts with the next
// one, so that drift in the machine's speed falls on all alike.
func (w workload) measurePlays(ctx context.Context, opts options, dir string, found *results) error {
	sites, err := w.chosenSites(opts, dir)
	if err != nil || sites == nil {
		return err
	}
	stage, err := w.start(dir)
	if err != nil {
		return err
	}
	defer stage.close()

	for _, s := range sites {
		s.environ = append(s.environ, stage.environ...)
		if opts.memory && w.memorySize > 0 && s.contender != floor && ctx.Err() == nil {
			size := min(w.memorySize, cmp.Or(opts.tasks, w.memorySize))
			found.settle(ctx, s.cell, sampleMemory(ctx, s, w.play(stage, size), found))
		}
	}
	for round := range opts.rounds {
		sites = slices.DeleteFunc(sites, func(s *site) bool { return s.sitsOut(found) })
		for i := range sites {
			s := sites[(i+round)%len(sites)]
			if ctx.Err() != nil || found.hasFailed(s.cell) || w.runsOnce(s.contender) && round != opts.rounds/2 {
				continue
			}
			size := cmp.Or(opts.tasks, w.sizes[s.contender])
			found.settle(ctx, s.cell, timePlay(ctx, s, w, w.play(stage, size), found))
		}
	}
	return nil
}

func (w workload) newSite(opts options, c contender, dir string) (s *site, err error) {
	if name := ways[c].baseline; name != "" {
		if opts.bin, err = opts.baselineBin(name); err != nil {
			return nil, err
		}
	}
	if s, err = newSite(opts, w.env, filepath.Join(dir, w.name+"-"+string(c))); err != nil {
		return nil, err
	}
	s.cell, s.collection = cell{w.name, c}, w.collection
	return s, s.showOnly(append([]string{w.collection, "cloud.common"}, w.moreCollections...)...)
}

func sampleMemory(ctx context.Context, s *site, p play, found *results) error {
	t, err := s.play(ctx, p, true, nil)
	if err != nil {
		return err
	}
	found.add(s.cell, peakMiB, t.peakMiB)
	progress("%-18s %7.0f MiB at the peak", s.cell, t.peakMiB)
	return nil
}

func timePlay(ctx context.Context, s *site, w workload, p play, found *results) error {
	t, err := s.play(ctx, p, false, func(t trial) error {
		if w.after == nil {
			return nil
		}
		return w.after(ctx, s, t, found)
	})
	if err != nil || w.untimed {
		return err
	}
	if w.whole {
		found.add(s.cell, wholeSeconds, t.seconds)
		progress("%-18s %7.2f s", s.cell, t.seconds)
		return nil
	}
	first, steady := taskTimes(p, t.ends)
	for row, millis := range steady {
		at := cell{cmp.Or(row, w.name), s.contender}
		found.add(at, taskMillis, millis)
		progress("%-18s %7.1f ms a task, %.0f ms for the first, %.2f s in all", at, millis, first, t.seconds)
	}
	// The floor's first call may be the one that records the answer.
	if s.contender != floor && w.rows == nil {
		found.add(s.cell, firstMillis, first)
	}
	return nil
}

// prepareToRun returns a new directory for the sites.
func prepareToRun() (string, error) {
	if err := adoptOrphans(); err != nil {
		return "", err
	}
	// Not TMPDIR: turbo mode and ssh put sockets below it, and a socket's path is short.
	dir, err := os.MkdirTemp("/tmp", "tbench-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
