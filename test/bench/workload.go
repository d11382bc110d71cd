package main

import (
	"cmp"
	"context"
	"slices"
)

// A workload is a playbook whose size can vary.
type workload struct {
	name, title string
	env         string // See test/envs.
	// The playbook sees only these collections and cloud.common. The floor stands in for the first.
	collection      string
	moreCollections []string
	// whole says that the figure is the time of the whole playbook. Otherwise its tasks are all
	// alike, and the figures are the first one's time and the time of each of the rest.
	whole bool
	// long keeps it out of -regressions, unless -workloads names it.
	long bool
	// rows lets one playbook time several kinds of task, each of which names its row.
	rows []row
	// untimed says that after takes the only figures.
	untimed bool
	// sizes names the contenders, and the size that play gets for each in a timed run.
	sizes map[contender]int
	// once holds the contenders that get one timed run only, unless a verdict needs them.
	once []contender
	// memorySize is enough to reach the peak. Zero leaves out the untimed round.
	memorySize int
	start      func(dir string) (*stage, error)
	play       func(s *stage, size int) play
	// after, if set, takes more figures after each timed run, while its daemons are still there.
	after func(ctx context.Context, s *site, t trial, found *results) error
	// measure, if set, takes all of the figures in its own way, and needs only name and env.
	measure func(ctx context.Context, opts options, dir string, found *results) error
	book    *book // Nil unless it is one.
}

// A row is a line in the tables. A workload is one, and may have more.
type row struct {
	name, title string

	// register fills in the rest.
	workload string
	metric   metric // Its main figure.
	sizes    map[contender]int
}

// A stage is a running back end.
type stage struct {
	environ   []string
	url       string
	inventory string
	close     func()
}

// A play is a list of tasks, each of which runs on every host.
type play struct {
	inventory string // Empty means implicit localhost.
	hosts     int
	tasks     []task
	// sharesFiles says that the SSH host is this machine, so its daemons can use the site's files.
	sharesFiles bool

	enter         []string          // Goes before the whole command.
	args, environ []string          // More of each for ansible-playbook.
	files         map[string]string // Written beside the playbook.
	prepare       func(*site) error // Runs before the clock starts.

	// book is a whole playbook, in place of tasks. It needs check and calls.
	book string
	// check judges the results, in place of the tasks' own wishes.
	check func(*site, []outcome) error
	// calls is how many module calls must be warm, if not one for each task, host and item.
	calls int
	// unforked says that its tasks need no fork under today's "turbod run --report".
	unforked bool
}

// someCalls, as a play's calls, accepts any number but zero.
const someCalls = -1

func (p play) moduleCalls() int {
	calls := 0
	for _, t := range p.tasks {
		calls += p.hosts * max(1, t.items)
	}
	return cmp.Or(p.calls, calls)
}

// A task is one line of YAML, and what its result must be.
type task struct {
	yaml    string
	changed bool
	want    string // Part of the result's JSON.
	row     string // One of the workload's rows, or empty for the workload's own.
	items   int    // If it is a loop, its time is divided by these.
	untimed bool   // It sets something up, or is a module's first use.
}

// workloads are measured and shown in this order.
var workloads []workload

// register adds a workload. Call it from an init function.
func register(w workload) {
	for _, r := range w.allRows() {
		if slices.ContainsFunc(rows(), func(other row) bool { return other.name == r.name }) {
			panic("two rows are called " + r.name)
		}
	}
	workloads = append(workloads, w)
}

func (w workload) allRows() []row {
	all := append([]row{{name: w.name, title: w.title}}, w.rows...)
	for i := range all {
		all[i].workload, all[i].sizes, all[i].metric = w.name, w.sizes, taskMillis
		if w.whole {
			all[i].metric = wholeSeconds
		}
	}
	return all
}

func rows() (all []row) {
	for _, w := range workloads {
		all = append(all, w.allRows()...)
	}
	return all
}

func rowNamed(name string) row {
	for _, r := range rows() {
		if r.name == name {
			return r
		}
	}
	panic("no workload or row is called " + name)
}

func workloadNames() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}
