package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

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
		"TURBO_STRICT=1", "TURBO_RUNTIME_DIR=" + s.path("run"),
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
}

// play runs a playbook, checks it, and ends whatever it left running.
func (s *site) play(ctx context.Context, p play, sample bool) (t trial, err error) {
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
		peak = processes.watchPSS()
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
	return t, s.checkWay(ctx, len(t.ends), processes, stub)
}

func (s *site) playCommand(ctx context.Context, p play) (*exec.Cmd, error) {
	argv := []string{filepath.Join(s.venv, "bin/ansible-playbook"), "play.yml", "--forks", strconv.Itoa(max(5, p.hosts))}
	book := "- hosts: localhost\n"
	if p.inventory != "" {
		book = "- hosts: all\n"
		argv = append(argv, "-i", "hosts")
	}
	if strings.Contains(p.inventory, "ansible_connection=ssh") {
		// Only a play's environment crosses SSH. All contenders get it, so that all pay for it.
		book += fmt.Sprintf("  environment: {TURBO_STRICT: '1', TURBO_RUNTIME_DIR: %q, TURBO_PYTHON: %q}\n", s.path("run"), s.python())
	}
	book += "  gather_facts: false\n  tasks:\n"
	for _, t := range p.tasks {
		book += "    - {" + t.yaml + "}\n"
	}

	var environ []string
	switch s.contender {
	case mitogen:
		plugins, _ := filepath.Glob(s.venv + "/lib/*/site-packages/ansible_mitogen/plugins/strategy")
		if plugins == nil {
			return nil, fmt.Errorf("%s does not have Mitogen", s.venv)
		}
		environ = []string{"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS=" + plugins[0]}
	case interpreter:
		argv = append(argv, "-e", fmt.Sprintf(`{"ansible_python_interpreter": %q}`, s.opts.client()))
		environ = []string{"TURBO_PYTHON=" + s.python()}
	case turbodRun, floor:
		argv = append([]string{s.opts.turbod(), "run"}, argv...)
	}
	cmd := s.command(ctx, argv...)
	cmd.Env = append(cmd.Env, environ...)
	return cmd, errors.Join(
		os.RemoveAll(s.path("results.json")),
		os.WriteFile(s.path("play.yml"), []byte(book), 0o600),
		os.WriteFile(s.path("hosts"), []byte(p.inventory), 0o600),
	)
}

// readResults checks what the callback wrote, and returns its times.
func (s *site) readResults(p play) (ends []float64, err error) {
	text, err := os.ReadFile(s.path("results.json"))
	if err != nil {
		return nil, err
	}
	var outcomes []struct {
		At      float64
		Changed bool
		Text    string
	}
	if err := json.Unmarshal(text, &outcomes); err != nil {
		return nil, err
	}
	if want := len(p.tasks) * p.hosts; len(outcomes) != want {
		return nil, fmt.Errorf("%d results, want %d", len(outcomes), want)
	}
	for i, got := range outcomes {
		t := p.tasks[i/p.hosts]
		if got.Changed != t.changed || !strings.Contains(got.Text, t.want) {
			return nil, fmt.Errorf("%s: want changed=%t and %s, got %s", t.yaml, t.changed, t.want, got.Text)
		}
		ends = append(ends, got.At)
	}
	return ends, nil
}

// checkWay proves that the tasks ran the contender's way. TURBO_STRICT alone would miss a task
// that never reached the client.
func (s *site) checkWay(ctx context.Context, tasks int, processes tree, stub *stubDaemon) error {
	turboServer := slices.ContainsFunc(processes.members(), process.isTurboServer)
	if s.contender != floor && turboServer != (s.contender == oldTurbo) {
		return fmt.Errorf("a server of turbo mode is running: %t", turboServer)
	}
	calls := 0
	switch s.contender {
	case floor:
		calls = int(stub.calls.Load())
	case interpreter, turbodRun:
		daemons, err := s.daemons(ctx)
		if err != nil {
			return err
		}
		for _, d := range daemons {
			calls += int(d.Calls)
		}
	default:
		return nil
	}
	if calls != tasks {
		return fmt.Errorf("%d warm calls for %d tasks", calls, tasks)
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
