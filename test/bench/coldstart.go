package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"turbod/protocol"
)

//go:embed phases.py
var phasesPlugin string

// Both start with no process left from before. Only laterRun finds anything in the cache.
var (
	laterRun = newContender("later", way{title: "turbod, later run", adjust: underRun("--report", "report.json"), warmCalls: reportedCalls})
	firstRun = newContender("first", way{title: "turbod, first run ever", warmCalls: reportedCalls, adjust: func(s *site, l *launch) error {
		return errors.Join(os.RemoveAll(s.path("cache")), underRun("--report", "report.json")(s, l))
	}})
)

var (
	mainCPU  = newMetric("main_cpu_s", "CPU time of Ansible's main process (s)", "the main process's CPU")
	hostsCPU = newMetric("hosts_cpu_s", "CPU time on the hosts (s)", "the hosts' CPU")
)

const repeatedSeconds metric = "repeated_s"

// phases divide a whole command's time.
var phases = []struct {
	metric
	title string
}{
	{"start_s", "Until the first task"},
	{"first_uses_s", "First task of each kind"},
	{repeatedSeconds, "The other tasks"},
	{"exit_s", "Exit"},
}

// reportedCalls accepts no cold call but a login's first, which starts no daemon by design.
func reportedCalls(_ context.Context, s *site) (int, error) {
	var report struct {
		Cold []struct{ Code, Reason string }
		Warm int `json:"calls_warm"`
	}
	if err := readJSON(s.path("report.json"), &report); err != nil {
		return 0, err
	}
	for _, why := range report.Cold {
		if why.Code != protocol.CodeFirstCall {
			return 0, fmt.Errorf("a call ran cold: %s", why.Reason)
		}
	}
	return report.Warm, nil
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func (b book) workload() workload {
	w := workload{
		name: b.name, title: b.title, env: cmp.Or(b.env, "new"), collection: b.collection, moreCollections: b.moreCollections, whole: true, long: b.long,
		sizes: map[contender]int{stock: 1, mitogen: 1, laterRun: 1, firstRun: 1}, once: []contender{stock},
	}
	if b.env != "" {
		delete(w.sizes, mitogen) // Only the newest has it.
	}
	if !b.isNew {
		w = w.withBaselines()
	}
	if b.long { // Only a verdict is worth more rounds of these.
		w.once = append(w.once, mitogen, firstRun)
		for _, earlier := range baselines {
			delete(w.sizes, earlier.of[firstRun])
		}
	}
	w.book = &b
	w.measure = func(ctx context.Context, opts options, dir string, found *results) error {
		sites, err := w.chosenSites(opts, dir)
		if err != nil || sites == nil {
			return err
		}
		where, err := b.start(dir, cmp.Or(opts.tasks, b.size))
		if err != nil {
			return err
		}
		defer where.close()
		trials := bookTrials{book: b, where: where}
		for _, s := range sites {
			s.environ = append(s.environ, where.environ...)
		}
		w.interleave(ctx, sites, opts.rounds, found, trials.run)
		return nil
	}
	return w
}

func (w workload) chosenSites(opts options, dir string) (sites []*site, err error) {
	for _, c := range contenders {
		if w.sizes[c] > 0 && slices.Contains(opts.contenders, string(c)) {
			s, err := w.newSite(opts, c, dir)
			if err != nil {
				return nil, err
			}
			sites = append(sites, s)
		}
	}
	return sites, nil
}

// interleave runs each site once a round, but some only in the first. Before that, an
// untimed run fills the later runs' caches, and lets the back end load what it loads once.
func (w workload) interleave(ctx context.Context, sites []*site, rounds int, found *results, run func(context.Context, *site, *results) error) {
	for _, s := range sites {
		if s.contender.today() == laterRun {
			found.settle(ctx, s.cell, run(ctx, s, newResults()))
		}
	}
	for round := range rounds {
		sites = slices.DeleteFunc(sites, func(s *site) bool { return s.sitsOut(found) })
		for i := range sites {
			s := sites[(i+round)%len(sites)]
			if ctx.Err() == nil && !found.hasFailed(s.cell) && (round == 0 || !w.runsOnce(s.contender)) {
				found.settle(ctx, s.cell, run(ctx, s, found))
			}
		}
	}
}

// bookTrials runs a book. Every run, stock's among them, must give the same results.
type bookTrials struct {
	book
	where *setting
	want  string
	whose contender
}

func (b *bookTrials) run(ctx context.Context, s *site, found *results) error {
	files, err := b.files()
	if err != nil {
		return err
	}
	files["callback_plugins/phases.py"] = phasesPlugin
	maps.Copy(files, b.where.files)
	args, err := b.where.reset(s)
	if err != nil {
		return err
	}
	calls := someCalls
	if b.noModules {
		calls = 0
	}
	var began time.Time
	var onHosts time.Duration
	reaped, booting := reapedCPU(), hostCPU(b.where.host)
	t, err := s.play(ctx, play{
		inventory: b.where.inventory, book: files["site.yml"], files: files, args: append(args, b.where.args...), calls: calls, check: b.check,
		unforked: b.unforked, enter: b.where.enter(s),
		environ: []string{"TURBO_STRICT=0"}, // which would keep more Pythons. The report shows that none ran cold.
		prepare: func(*site) error { began = time.Now(); return nil },
	}, false, func(trial) error { onHosts = hostCPU(b.where.host) - booting; return nil })
	if err != nil {
		return err
	}
	var clock struct{ Begin, First, Repeated, End, CPU float64 }
	if err := readJSON(s.path("phases.json"), &clock); err != nil {
		return err
	}
	zero := float64(began.UnixMicro()) / 1e6
	parts := []float64{clock.Begin - zero, clock.First, clock.Repeated, zero + t.seconds - clock.End}
	for i, phase := range phases {
		found.add(s.cell, phase.metric, parts[i])
	}
	found.add(s.cell, wholeSeconds, t.seconds)
	onController := (reapedCPU() - reaped).Seconds() // With local modules.
	found.add(s.cell, controllerCPU, onController)
	found.add(s.cell, mainCPU, clock.CPU)
	if b.where.host != nil {
		found.add(s.cell, hostsCPU, onHosts.Seconds())
	}
	progress("%-18s %7.2f s, in parts %.2f; CPU %.2f, of which main %.2f, and hosts %.2f", s.cell, t.seconds, parts, onController, clock.CPU, onHosts.Seconds())
	return nil
}

// check compares which tasks changed something, and the last task's summary of what the others found.
func (b *bookTrials) check(s *site, outcomes []outcome) error {
	if len(outcomes) == 0 {
		return errors.New("no task ran")
	}
	var changed []bool
	for _, o := range outcomes {
		changed = append(changed, o.Changed)
	}
	var summary struct{ Msg map[string]any }
	if err := json.Unmarshal([]byte(outcomes[len(outcomes)-1].Text), &summary); err != nil || summary.Msg == nil {
		return errors.Join(errors.New("the last task gave no summary"), err)
	}
	got := fmt.Sprint(changed, summary.Msg)
	if b.want == "" {
		b.want, b.whose = got, s.contender
	}
	if got != b.want {
		return fmt.Errorf("its results are\n%s\nand those of %s were\n%s", got, b.whose, b.want)
	}
	return nil
}

// phaseRows shows where each whole command's time went.
func phaseRows(r *results) [][]string {
	lines := [][]string{{"Workload", "Contender"}}
	for _, phase := range phases {
		lines[0] = append(lines[0], phase.title)
	}
	for _, w := range rows() {
		for _, c := range shownContenders() {
			line := []string{w.title, c.title()}
			for _, phase := range phases {
				if samples := r.get(cell{w.name, c}, phase.metric); samples != nil {
					line = append(line, number(median(samples)))
				}
			}
			if len(line) == len(lines[0]) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
