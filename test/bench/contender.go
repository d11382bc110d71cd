package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// A contender names a way to run a playbook.
type contender string

type way struct {
	title string
	// adjust, if set, changes stock Ansible's command before each run.
	adjust func(*site, *launch) error
	// warmCalls, if set, counts the last run's warm calls, which must match its play's.
	warmCalls func(context.Context, *site) (int, error)
	// baseline names the earlier build whose programs it runs, and today is the same way with ours.
	baseline string
	today    contender
}

// A launch is the command that runs a playbook, and what it adds to the site's environment.
type launch struct{ argv, environ []string }

const (
	stock       contender = "stock"
	mitogen     contender = "mitogen"
	oldTurbo    contender = "turbo"
	interpreter contender = "interpreter"
	turbodRun   contender = "run"
	floor       contender = "floor"
)

// contenders are in the order of the tables' columns.
var contenders = []contender{stock, mitogen, oldTurbo, interpreter, turbodRun, floor}

var ways = map[contender]way{
	stock:       {title: "Stock"},
	mitogen:     {title: "Mitogen", adjust: withMitogen},
	oldTurbo:    {title: "Turbo mode"},
	interpreter: {title: "turbod as interpreter", adjust: asInterpreter, warmCalls: daemonCalls},
	turbodRun:   {title: "turbod run", adjust: underRun(), warmCalls: daemonCalls},
	floor:       {title: "Floor", adjust: underRun()},
}

// newContender adds a contender. Call it to initialise a variable of the package.
func newContender(name string, w way) contender {
	c := contender(name)
	contenders, ways[c] = slices.Insert(contenders, slices.Index(contenders, floor), c), w
	return c
}

func (c contender) title() string    { return ways[c].title }
func (c contender) today() contender { return cmp.Or(ways[c].today, c) }

// shownContenders have a column of their own.
func shownContenders() []contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return ways[c].baseline != "" })
}

func withMitogen(s *site, l *launch) error {
	plugins, _ := filepath.Glob(s.venv + "/lib/*/site-packages/ansible_mitogen/plugins/strategy")
	if plugins == nil {
		return fmt.Errorf("%s does not have Mitogen", s.venv)
	}
	l.environ = append(l.environ, "ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS="+plugins[0])
	return nil
}

func asInterpreter(s *site, l *launch) error {
	l.argv = append(l.argv, "-e", fmt.Sprintf(`{"ansible_python_interpreter": %q}`, s.opts.client()))
	l.environ = append(l.environ, "TURBO_PYTHON="+s.python())
	return nil
}

// underRun puts "turbod run" and these flags before the command.
func underRun(flags ...string) func(*site, *launch) error {
	return func(s *site, l *launch) error {
		l.argv = slices.Concat([]string{s.opts.turbod(), "run"}, flags, l.argv)
		return nil
	}
}

// daemonCalls asks the site's own daemons.
func daemonCalls(ctx context.Context, s *site) (calls int, err error) {
	daemons, err := s.daemons(ctx)
	for _, d := range daemons {
		calls += int(d.Calls)
	}
	return calls, err
}
