package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// adHocRepeats is how many runs stand for one round, since each is short and they differ by little.
const adHocRepeats = 2

func init() {
	w := workload{
		name: "adhoc", title: "One ad hoc ping", env: "new", collection: "ansible.builtin", whole: true,
		sizes: map[contender]int{stock: 1, laterRun: 1, firstRun: 1},
	}.withBaselines()
	w.measure = func(ctx context.Context, opts options, dir string, found *results) error {
		sites, err := w.chosenSites(opts, dir)
		w.interleave(ctx, sites, adHocRepeats*opts.rounds, found, timeAdHocPing)
		return err
	}
	register(w)
	expect(cost(w.name, wholeSeconds, laterRun, stock, atMost(1)), cost(w.name, wholeSeconds, firstRun, stock, atMost(1.1)))
}

func timeAdHocPing(ctx context.Context, s *site, found *results) (err error) {
	l := launch{argv: []string{filepath.Join(s.venv, "bin/ansible"), "localhost", "-m", "ping"}}
	if adjust := ways[s.contender].adjust; adjust != nil {
		if err := adjust(s, &l); err != nil {
			return err
		}
	}
	processes := newTree()
	defer func() { err = errors.Join(err, s.clear(processes)) }()
	began := time.Now()
	out, err := s.command(ctx, l.argv...).CombinedOutput()
	seconds := time.Since(began).Seconds()
	if err != nil || !bytes.Contains(out, []byte(`"ping": "pong"`)) {
		return errors.Join(err, fmt.Errorf("no pong in\n%s", out))
	}
	if err := s.checkWay(ctx, play{calls: 1}, processes, nil); err != nil {
		return err
	}
	found.add(s.cell, wholeSeconds, seconds)
	progress("%-18s %7.2f s", s.cell, seconds)
	return nil
}
