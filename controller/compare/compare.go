// Package compare is "turbod compare". It runs a playbook in check mode, stock and then warm, and
// stock again if they differ, to learn what varies anyway.
//
// An observer (the collection's plugin_utils/observer) runs inside each ansible-playbook, and talks
// to this process over a socket (observer.go). Results and passwords stay in this process's memory.
// No task leaves check mode without the user's consent, and nothing is shown before secrets.go has seen it.
package compare

import (
	"context"
	"errors"
	"os"
	"slices"

	"turbod/controller/compare/diff"
)

// maxStockRuns is reached only while each difference could be chance. Two runs often agree on the order
// of a short set, or on one of a result's many random values.
const maxStockRuns = 5

var errNothingRan = errors.New("the command ran no task, so there is nothing to compare; check its inventory and options")

// Options are the choices of the command line.
type Options struct {
	RunFlags []string // for the "turbod run" of the warm run
	Yes      bool     // tasks with check_mode: false may run
}

// Run compares the runs of argv, an ansible-playbook command. An error means that there is no verdict.
func Run(ctx context.Context, argv []string, options Options) (Verdict, error) {
	command, err := newCommand(argv, options.RunFlags)
	if err != nil {
		return Verdict{}, err
	}
	defer command.close()
	o := newObserver(ctx, newConsole(os.Stdin, os.Stderr), options.Yes)

	first, err := o.play(command, stockRun, 0)
	if err == nil {
		err = first.checkComparable()
	}
	if err != nil {
		return Verdict{}, err
	}
	warm, err := o.play(command, warmRun, len(first.Results))
	stocks := []*playback{first}
	for err == nil {
		var runs []diff.Run
		for _, stock := range stocks {
			runs = append(runs, stock.Run)
		}
		found := diff.Runs(runs, warm.Run)
		if !needsAnotherRun(found, len(stocks), o.leftCheckMode) {
			return newVerdict(found, stocks, warm, o.secrets), nil
		}
		var again *playback
		again, err = o.play(command, repeatedRun, len(first.Results))
		stocks = append(stocks, again)
	}
	return Verdict{}, err
}

func needsAnotherRun(found []diff.Difference, stockRuns int, leftCheckMode bool) bool {
	differs, mayBeChance := false, true
	for _, d := range found {
		unsteady := slices.ContainsFunc(d.Changes, func(change diff.Change) bool { return change.Unsteady })
		for _, change := range d.Changes {
			if !change.Varies {
				differs, mayBeChance = true, mayBeChance && (change.Reordered || unsteady)
			}
		}
	}
	return differs && (stockRuns == 1 || mayBeChance && !leftCheckMode && stockRuns < maxStockRuns)
}

// checkComparable keeps two runs that did nothing from passing as the same.
func (p *playback) checkComparable() error {
	if len(p.Results) == 0 {
		return errNothingRan
	}
	reached := func(r diff.Result) bool { return r.Status != "unreachable" && r.Status != "skipped" }
	lost := slices.IndexFunc(p.Results, func(r diff.Result) bool { return r.Status == "unreachable" })
	if lost >= 0 && !slices.ContainsFunc(p.Results, reached) {
		return errors.New("stock Ansible reached no host; run the command with --check alone to see why")
	}
	return nil
}
