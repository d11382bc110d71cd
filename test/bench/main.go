// Command bench measures turbod beside stock Ansible, Mitogen and cloud.common's turbo mode, and
// judges the project's speed and memory targets. docs/benchmarks.md describes the method, and
// README.md the workloads and flags.
//
// To add a workload, call [register] and [expect] from the init function of a file of its own, as
// loops.go does. [newContender] and [newMetric] add a column and a table.
//
// It fails if a run fails or gives a wrong result. A missed target is reported, and is no failure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	workloads, contenders []string
	rounds                int
	tasks                 int // Zero leaves each workload its own counts.
	calls                 int
	memory, write         bool
	regressions, compare  bool
	save, bin, before     string
	merge                 []string
}

const defaultCalls = 5000

// partial reports whether a workload would lack some of its figures, or have other sizes.
func (o options) partial() bool {
	return len(o.contenders) < len(contenders)-len(before.of) || o.tasks != 0 || o.calls != defaultCalls || !o.memory
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if opts.compare {
		return compareBooks(ctx, opts)
	}
	began := time.Now()
	found := newResults()
	for _, path := range opts.merge {
		if err := found.merge(path); err != nil {
			return err
		}
	}
	if err := measure(ctx, opts, found); err != nil {
		return err
	}
	fmt.Print("\n", report(found))
	progress("done in %s", time.Since(began).Round(time.Second))
	if opts.save != "" {
		if err := found.save(opts.save); err != nil {
			return err
		}
	}
	if opts.write {
		if err := writeDocs(found); err != nil {
			return err
		}
	}
	if failures := found.failures(); failures > 0 {
		return fmt.Errorf("%d of the measurements failed", failures)
	}
	return nil
}

func parseOptions(args []string) (options, error) {
	var opts options
	for _, c := range contenders {
		opts.contenders = append(opts.contenders, string(c))
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Func("workloads", "some of "+strings.Join(workloadNames(), ","), chooser(&opts.workloads, workloadNames()))
	flags.Func("contenders", "some of "+strings.Join(opts.contenders, ","), chooser(&opts.contenders, opts.contenders))
	flags.IntVar(&opts.rounds, "rounds", minRounds, "timed runs of each playbook")
	flags.IntVar(&opts.tasks, "tasks", 0, "tasks in each playbook (hosts, for sleep, fleet and hostvars), in place of the workload's own counts")
	flags.IntVar(&opts.calls, "calls", defaultCalls, "calls that the older of the two daemons has served when they are compared")
	flags.BoolVar(&opts.memory, "memory", true, "begin with the untimed round that samples memory and fills caches")
	flags.StringVar(&opts.save, "save", "", "keep the results in this `file`, which is rewritten after each workload")
	flags.Func("merge", "start from these saved `files`, with commas between, and measure only what -workloads names", func(value string) error {
		opts.merge = append(opts.merge, strings.Split(value, ",")...)
		return nil
	})
	flags.BoolVar(&opts.write, "write", false, "rewrite the figures in README.md, docs/benchmarks.md and its chart, and test/bench/results.md")
	flags.StringVar(&opts.before, "before", "", "also run the programs of this `commit`, as the contenders before-*")
	flags.BoolVar(&opts.regressions, "regressions", false, "only compare whole playbooks with the release and -before, and end each comparison once it is decided")
	flags.BoolVar(&opts.compare, "compare", false, "time nothing; run \"turbod compare\" on each whole playbook, once a round, and fail on any difference")
	_ = flags.Parse(args) // It exits on an error.
	if opts.regressions {
		opts.onlyRegressions()
	}
	if opts.before == "" {
		opts.contenders = slices.DeleteFunc(opts.contenders, func(name string) bool { return ways[contender(name)].baseline == before.name })
	}
	if opts.workloads == nil && opts.merge == nil {
		opts.workloads = workloadNames()
	}

	switch {
	case flags.NArg() > 0:
		return opts, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case opts.rounds < 1:
		return opts, errors.New("-rounds must be at least 1")
	case opts.tasks < 0 || opts.tasks == 1:
		return opts, errors.New("-tasks must be at least 2, because the first task is not steady state")
	case opts.calls < 10:
		return opts, errors.New("-calls must be at least 10")
	case opts.write && opts.partial():
		return opts, errors.New("-write publishes whole workloads, so it cannot go with -contenders, -tasks, -calls, -memory or -regressions")
	case opts.write && opts.merge == nil && len(opts.workloads) < len(workloads):
		return opts, errors.New("-write replaces every figure, so with -workloads it needs -merge for the rest")
	case opts.workloads == nil:
		return opts, nil
	case os.Getenv("TURBOD_BIN") == "":
		return opts, errors.New("set TURBOD_BIN to the directory of turbod and turbo-client, or use make bench")
	}
	var err error
	if opts.bin, err = filepath.Abs(os.Getenv("TURBOD_BIN")); err != nil {
		return opts, err
	}
	for _, program := range []string{opts.turbod(), opts.client()} {
		if _, err := os.Stat(program); err != nil {
			return opts, fmt.Errorf("TURBOD_BIN: %w", err)
		}
	}
	return opts, nil
}

// chooser returns a flag's parser, which sets list to the names given.
func chooser(list *[]string, all []string) func(string) error {
	return func(value string) error {
		*list = strings.Split(value, ",")
		for _, name := range *list {
			if !slices.Contains(all, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(all, ", "))
			}
		}
		return nil
	}
}

func (o options) turbod() string { return filepath.Join(o.bin, "turbod") }
func (o options) client() string { return filepath.Join(o.bin, "turbo-client") }

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
