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
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	runreport "turbod/controller/report"
	"turbod/protocol"
	"turbod/test/envs"
)

//go:embed stopwatch.py
var stopwatchPlugin []byte

// runLimit ends a playbook that hangs.
const runLimit = 15 * time.Minute

// A site is where one contender runs one workload. Its files last from run to run, as a user's
// caches do. Its processes do not: every run is a cold start.
type site struct {
	cell
	opts       options
	collection string
	dir, venv  string
	environ    []string
	answer     []byte // What the floor replays.
}

func newSite(opts options, env, dir string) (*site, error) {
	venv, err := envs.Path(env)
	if err != nil {
		return nil, err
	}
	s := &site{opts: opts, dir: dir, venv: venv}
	for _, name := range []string{"home/remote", "tmp", "run", "callback_plugins"} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return nil, err
		}
	}
	s.environ = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + s.path("home"), "TMPDIR=" + s.path("tmp"),
		"ANSIBLE_PIPELINING=true",
		"ANSIBLE_PYTHON_INTERPRETER=" + s.python(),
		"ANSIBLE_REMOTE_TMP=" + s.path("home/remote"), // Ansible does not expand "~" from HOME.
		"TURBO_STRICT=1", "TURBO_RUNTIME_DIR=" + s.path("run"), "TURBO_CACHE_DIR=" + s.path("cache"),
		"AWS_EC2_METADATA_DISABLED=true",
	}
	return s, os.WriteFile(s.path("callback_plugins/stopwatch.py"), stopwatchPlugin, 0o600)
}

// showOnly hides the virtualenv's other collections. Mitogen loads every installed one for each
// task, which would triple its time.
func (s *site) showOnly(collections ...string) error {
	s.environ = append(s.environ, "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false", "ANSIBLE_COLLECTIONS_PATH="+s.path("installed"))
	for _, name := range collections {
		dir := "/ansible_collections/" + strings.ReplaceAll(name, ".", "/")
		found, _ := filepath.Glob(s.venv + "/lib/*/site-packages" + dir)
		if link := s.path("installed" + dir); found != nil {
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(found[0], link)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }
func (s *site) python() string          { return filepath.Join(s.venv, "bin/python") }

func (s *site) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, slices.Clone(s.environ)
	return cmd
}

// A trial is one run of a playbook whose results were right.
type trial struct {
	seconds float64   // From the command's start to its exit.
	ends    []float64 // Seconds from the first task's start to each result.
	peakMiB float64
	// processes are those that the run caused and that are still there.
	processes tree
}

// An outcome is one result, as the callback wrote it.
type outcome struct {
	At      float64
	Changed bool
	Text    string // Its JSON.
}

// play runs a playbook, checks it, calls after unless that is nil, and ends whatever is left running.
func (s *site) play(ctx context.Context, p play, sample bool, after func(trial) error) (t trial, err error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	cmd, err := s.playCommand(ctx, p)
	if err != nil {
		return t, err
	}
	output, err := os.Create(s.path("output"))
	if err != nil {
		return t, err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output

	var stub *stubDaemon
	if s.contender == floor {
		if stub, err = startStub(ctx, s); err != nil {
			return t, err
		}
		defer func() { err = errors.Join(err, stub.close()) }()
	}
	processes := newTree()
	defer func() { err = errors.Join(err, s.clear(processes)) }()
	peak := func() float64 { return 0 }
	if sample {
		peak = watchPeak(processes.pss)
	}
	began := time.Now()
	err = cmd.Run()
	t.seconds = time.Since(began).Seconds()
	t.peakMiB = peak()
	if err != nil {
		text, _ := os.ReadFile(output.Name())
		return t, fmt.Errorf("%w\n%s", err, text[max(0, len(text)-3000):])
	}
	if t.ends, err = s.readResults(p); err != nil {
		return t, err
	}
	if err := s.checkWay(ctx, p, processes, stub); err != nil || after == nil {
		return t, err
	}
	t.processes = processes
	return t, after(t)
}

// playCommand writes a play's files, and returns the command that runs it the contender's way.
func (s *site) playCommand(ctx context.Context, p play) (*exec.Cmd, error) {
	l := launch{
		argv:    []string{filepath.Join(s.venv, "bin/ansible-playbook"), "play.yml", "--forks", strconv.Itoa(max(5, p.hosts))},
		environ: slices.Clone(p.environ),
	}
	if p.inventory != "" {
		l.argv = append(l.argv, "-i", "hosts")
	}
	l.argv = append(l.argv, p.args...)
	if adjust := ways[s.contender].adjust; adjust != nil {
		if err := adjust(s, &l); err != nil {
			return nil, err
		}
	}
	files := map[string]string{"play.yml": cmp.Or(p.book, s.book(p)), "hosts": p.inventory}
	maps.Copy(files, p.files)
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(text), 0o600)); err != nil {
			return nil, err
		}
	}
	if p.prepare != nil {
		if err := p.prepare(s); err != nil {
			return nil, err
		}
	}
	cmd := s.command(ctx, slices.Concat(p.enter, l.argv)...)
	cmd.Env = append(cmd.Env, l.environ...)
	return cmd, os.RemoveAll(s.path("results.json"))
}

// book is the playbook that runs a play's tasks.
func (s *site) book(p play) string {
	book := "- hosts: localhost\n"
	if p.inventory != "" {
		book = "- hosts: all\n"
	}
	if p.sharesFiles {
		// Only a play's environment crosses SSH. All contenders get it, so that all pay for it.
		book += fmt.Sprintf("  environment: {TURBO_STRICT: '1', TURBO_RUNTIME_DIR: %q, TURBO_PYTHON: %q}\n", s.path("run"), s.python())
	}
	book += "  gather_facts: false\n  tasks:\n"
	for _, t := range p.tasks {
		book += "    - {" + t.yaml + "}\n"
	}
	return book
}

// readResults checks what the callback wrote, and returns its times.
func (s *site) readResults(p play) (ends []float64, err error) {
	text, err := os.ReadFile(s.path("results.json"))
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	if err := json.Unmarshal(text, &outcomes); err != nil {
		return nil, err
	}
	for _, got := range outcomes {
		ends = append(ends, got.At)
	}
	if p.check != nil {
		return ends, p.check(s, outcomes)
	}
	if want := len(p.tasks) * p.hosts; len(outcomes) != want {
		return nil, fmt.Errorf("%d results, want %d", len(outcomes), want)
	}
	for i, got := range outcomes {
		t := p.tasks[i/p.hosts]
		if got.Changed != t.changed || !strings.Contains(got.Text, t.want) {
			return nil, fmt.Errorf("%s: want changed=%t and %s, got %s", t.yaml, t.changed, t.want, got.Text)
		}
	}
	return ends, nil
}

// checkWay proves that the tasks ran the contender's way. TURBO_STRICT alone would miss a task
// that never reached the client.
func (s *site) checkWay(ctx context.Context, p play, processes tree, stub *stubDaemon) error {
	turboServer := slices.ContainsFunc(processes.members(), process.isTurboServer)
	if s.contender != floor && turboServer != (s.contender == oldTurbo) {
		return fmt.Errorf("a server of turbo mode is running: %t", turboServer)
	}
	if p.unforked && slices.Contains([]contender{laterRun, firstRun, runSSH}, s.contender) {
		if err := checkUnforked(s); err != nil {
			return err
		}
	}
	var calls int
	count := ways[s.contender].warmCalls
	switch {
	case stub != nil:
		calls = int(stub.calls.Load())
	case count == nil:
		return nil
	default:
		var err error
		if calls, err = count(ctx, s); err != nil {
			return err
		}
	}
	if want := p.moduleCalls(); calls != want && (want != someCalls || calls == 0) {
		return fmt.Errorf("%d warm calls, want %d", calls, want)
	}
	return nil
}

// checkUnforked allows for each SSH host's login, which the builtin plugin makes in a fork, and for one task in 20 more.
func checkUnforked(s *site) error {
	const oneIn = 20
	var counts runreport.Report
	if err := readJSON(s.path("report.json"), &counts); err != nil {
		return err
	}
	if counts.TasksUnforked == 0 || counts.TasksForked > len(counts.Hosts)+counts.TasksUnforked/oneIn {
		return fmt.Errorf("%d tasks forked and %d did not: %v", counts.TasksForked, counts.TasksUnforked, counts.Forks)
	}
	return nil
}

func (s *site) daemons(ctx context.Context) (daemons []protocol.Summary, err error) {
	out, err := s.command(ctx, s.opts.turbod(), "list", "--json").Output()
	if err != nil {
		return nil, fmt.Errorf("turbod list: %w", err)
	}
	err = json.Unmarshal(out, &daemons)
	return daemons, err
}

// clear lets daemons exit in order, so that the next run has nothing of theirs to sweep up. It
// kills the rest: turbo mode's servers ignore SIGTERM.
func (s *site) clear(processes tree) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = s.command(ctx, s.opts.turbod(), "stop", "--all").Run() // Having no daemon is fine.
	return processes.kill()
}
