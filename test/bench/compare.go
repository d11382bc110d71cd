package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"

	"turbod/controller/compare"
)

// compareBooks is -compare.
func compareBooks(ctx context.Context, opts options) error {
	dir, err := prepareToRun()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var failures []error
	for _, w := range workloads {
		if w.book != nil && slices.Contains(opts.workloads, w.name) && ctx.Err() == nil {
			if err := w.compareBook(ctx, opts, dir); err != nil {
				progress("%-14s %v", w.name, err)
				failures = append(failures, fmt.Errorf("%s failed", w.name))
			}
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// compareBook first runs the book for real, since check mode stops at a task that needs what an earlier one makes.
func (w workload) compareBook(ctx context.Context, opts options, dir string) (err error) {
	s, err := w.newSite(opts, stock, dir)
	if err != nil {
		return err
	}
	where, err := w.book.start(dir, cmp.Or(opts.tasks, w.book.size))
	if err != nil {
		return err
	}
	defer where.close()
	processes := newTree()
	defer func() { err = errors.Join(err, s.clear(processes)) }()
	s.environ = slices.Concat(s.environ, where.environ, []string{"TURBO_STRICT=no"})
	files, filesErr := w.book.files()
	args, resetErr := where.reset(s)
	if err := errors.Join(filesErr, resetErr); err != nil {
		return err
	}
	maps.Copy(files, where.files)
	playbook, err := s.playCommand(ctx, play{inventory: where.inventory, book: files["site.yml"], files: files, args: append(args, where.args...)})
	if err != nil {
		return err
	}
	turbod := func(words ...string) *exec.Cmd {
		return s.command(ctx, slices.Concat(where.enter(s), []string{opts.turbod()}, words, playbook.Args)...)
	}
	if output, err := turbod("run").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-3000):])
	}
	for round := range opts.rounds {
		cmd := turbod("compare", "--json", "--yes")
		cmd.Stderr = os.Stderr
		output, err := cmd.Output()
		var v compare.Verdict
		if err := cmp.Or(err, json.Unmarshal(output, &v)); err != nil {
			return fmt.Errorf("round %d: %w\n%s", round+1, err, output)
		}
		if v.CallsNotWarm > 0 || v.CallsWarm == 0 && !w.book.noModules {
			return fmt.Errorf("round %d: %d calls ran warm, and %d did not", round+1, v.CallsWarm, v.CallsNotWarm)
		}
		progress("%-14s no difference in %d results; %d values vary, %d stock runs, stock's exit status %d, %.1f times as fast",
			w.name, v.Results, len(v.Varying), v.StockRuns, v.StockExit, v.Ratio)
	}
	return nil
}
