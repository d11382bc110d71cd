package harness

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

//go:embed plugins/record.py
var recordPlugin string

// Way is how a playbook's modules are run.
type Way int

const (
	// Stock is plain Ansible.
	Stock Way = iota
	// Interpreter sets ansible_python_interpreter to turbo-client.
	Interpreter
	// Run is "turbod run ansible-playbook".
	Run
)

func (w Way) String() string { return [...]string{"stock", "interpreter", "run"}[w] }

// Playbook describes one run of ansible-playbook. It is written to Work, so files there
// (library/, templates/, ansible.cfg) apply to it.
//
// Tasks can use the variables "sandbox" (Dir), "data" (Data) and "turbo_settings". The last holds
// the run's TURBO_* variables, for the "environment" of a task under become or over SSH.
type Playbook struct {
	Env        Environment
	Way        Way
	Pipelining bool
	// Portable has Run use the build that macOS gets, in a Python that is like one there. TURBOD_PORTABLE=1 sets it for all.
	Portable bool

	// Tasks is a YAML list of tasks, for one play without facts on the inventory's hosts, or
	// on implicit localhost if there are none.
	Tasks string
	// Plays is a whole playbook, in place of Tasks.
	Plays string

	// Hosts makes an inventory of local hosts h1, h2 and so on, with a fork for each.
	Hosts int
	// Inventory is INI text, in place of Hosts.
	Inventory string

	Python  string         // The modules' real interpreter, if not Env's.
	Vars    map[string]any // Extra variables.
	Environ []string       // Changes, as for Sandbox.Environ.
	Args    []string       // More arguments for ansible-playbook.
	// MayFail keeps a non-zero exit status from failing the test.
	MayFail bool
}

// Playing is a running playbook.
type Playing struct {
	*Process

	sandbox *Sandbox
	results string
	mayFail bool
}

// Play is StartPlay and then Wait.
func (s *Sandbox) Play(book Playbook) *Report {
	s.t.Helper()
	return s.StartPlay(book).Wait()
}

// StartPlay starts a playbook.
func (s *Sandbox) StartPlay(book Playbook) *Playing {
	s.t.Helper()
	cmd, results := s.PlayCommand(book)
	return &Playing{Process: s.Start(cmd), sandbox: s, results: results, mayFail: book.MayFail}
}

// Wait waits for the playbook to end.
func (p *Playing) Wait() *Report {
	p.sandbox.t.Helper()
	report := p.sandbox.ReadReport(p.results, p.Process.Wait())
	if report.Exit != 0 && !p.mayFail {
		p.sandbox.t.Fatalf("the playbook failed: %v", report.Output)
	}
	return report
}

// PlayCommand writes a playbook's files and returns its command, for a test that must adjust it,
// with the file to give to ReadReport afterwards.
func (s *Sandbox) PlayCommand(book Playbook) (cmd *exec.Cmd, results string) {
	s.t.Helper()
	if book.Env.Core == 0 {
		s.t.Fatalf("harness: Playbook.Env must be an environment that has Ansible")
	}
	name := fmt.Sprintf("play%d", s.serial.Add(1))
	// By a rename, because another playbook may be loading it.
	plugin := s.Write("callback_plugins/."+name, recordPlugin)
	must(s.t, os.Rename(plugin, s.Path("callback_plugins/record.py")))

	turbod := Turbod
	if book.Way == Run && (book.Portable || allPortable) {
		turbod = func(t T) string { return PortableBin(t) + "/turbod" }
		book.Environ = append([]string{s.likeMacOS()}, book.Environ...)
	}
	environ := s.playEnviron(book)
	vars, err := json.Marshal(s.playVars(book, environ))
	must(s.t, err)
	path := s.Write(name+".yml", book.text())
	argv := []string{book.Env.Program("ansible-playbook"), path, "-e", "@" + s.Write(name+".json", string(vars))}
	if book.Hosts > 0 {
		argv = append(argv, "--forks", strconv.Itoa(book.Hosts))
	}
	if inventory := book.inventory(); inventory != "" {
		argv = append(argv, "-i", s.Write(name+".hosts", inventory))
	}
	if book.Way == Run {
		argv = append([]string{turbod(s.t), "run"}, argv...)
	}
	cmd = s.Command(argv[0], append(argv[1:], book.Args...)...)
	cmd.Env = environ
	return cmd, path + ".results"
}

func (s *Sandbox) playEnviron(book Playbook) []string {
	defaults := map[string]string{
		"ANSIBLE_PIPELINING":                 strconv.FormatBool(book.Pipelining),
		"ANSIBLE_PYTHON_INTERPRETER":         book.python(),
		"ANSIBLE_LOCALHOST_WARNING":          "false",
		"ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
	}
	if book.Way != Stock {
		defaults["TURBO_STRICT"] = "1"
	}
	if book.Way == Interpreter {
		defaults["TURBO_PYTHON"] = book.python()
	}
	return s.environ(defaults, book.Environ)
}

func (s *Sandbox) playVars(book Playbook, environ []string) map[string]any {
	settings := map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TURBO_") {
			settings[name] = value
		}
	}
	vars := map[string]any{"sandbox": s.Dir, "data": s.Data, "turbo_settings": settings}
	if book.Way == Interpreter {
		vars["ansible_python_interpreter"] = Client(s.t)
	} else if book.Python != "" {
		vars["ansible_python_interpreter"] = book.Python
	}
	maps.Copy(vars, book.Vars)
	return vars
}

func (b Playbook) python() string { return cmp.Or(b.Python, b.Env.Python) }

func (b Playbook) inventory() string {
	if b.Inventory == "" && b.Hosts > 0 {
		return fmt.Sprintf("h[1:%d] ansible_connection=local\n", b.Hosts)
	}
	return b.Inventory
}

func (b Playbook) text() string {
	if b.Plays != "" {
		return b.Plays
	}
	hosts := "localhost"
	if b.inventory() != "" {
		hosts = "all"
	}
	tasks := strings.ReplaceAll("\n"+b.Tasks, "\n", "\n    ")
	return "- hosts: " + hosts + "\n  gather_facts: false\n  tasks:" + strings.TrimRight(tasks, " ") + "\n"
}
