package compare

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/controller"
	"turbod/controller/cache"
	"turbod/controller/report"
	"turbod/protocol/settings"
)

const (
	observerDir = "/ansible_collections/turbod/core/plugins/plugin_utils/observer/startup"
	// observerOption is one that Ansible refuses, unless the observer has taken it out.
	observerOption = "--only-under-turbod-compare"
	// longestTempDir leaves room in a socket's address, which holds 104 bytes on macOS.
	longestTempDir = 64

	// A terminal's Ctrl-C reaches Ansible by itself, and a second one would cut its clean-up short.
	interruptDelay = time.Second
	killDelay      = 15 * time.Second
)

var (
	playbookProgram = regexp.MustCompile(`^ansible-playbook(-?\d[\d.]*)?$`)
	// pipx writes such a first line: Python with -E or -I.
	ignoresPythonPath = regexp.MustCompile(`^#! *(.*/(?:python|pypy)[\d.]*) +(-[A-Za-z]*[EI][A-Za-z]*)\s*$`)
)

// A command is the user's ansible-playbook, made to run under the observer.
type command struct {
	argv, environ []string
	runFlags      []string
	dir           string // private; it holds a socket and a FIFO, and so no data
	plugins       *os.File
}

func newCommand(argv, runFlags []string) (*command, error) {
	if !playbookProgram.MatchString(filepath.Base(argv[0])) {
		return nil, fmt.Errorf("compare runs only ansible-playbook, which it can hold to check mode, and not %s", argv[0])
	}
	program, _, err := controller.FindCommand(argv[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s: command not found", argv[0])
	} else if err == nil {
		program, err = filepath.Abs(program)
	}
	calls, callsErr := settings.Parse(os.Environ())
	run, runErr := settings.ParseRun(os.Environ())
	if err := errors.Join(err, callsErr, runErr); err != nil {
		return nil, err
	}
	c := &command{runFlags: runFlags}
	if c.plugins, err = cache.UnpackPlugins(run, calls.RuntimeDir); err != nil {
		return nil, fmt.Errorf("there is no room for turbod's Ansible plugins: %w", err)
	}
	parent := os.TempDir()
	if len(parent) > longestTempDir || !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	if c.dir, err = os.MkdirTemp(parent, "turbod-compare-"); err != nil {
		c.close()
		return nil, err
	}

	startup := c.plugins.Name() + observerDir
	// Ours come first, so that no "--" or option of the user's can make them into values.
	c.argv = slices.Concat(launcher(program, startup), []string{program, "--check", observerOption}, argv[1:])
	if own := os.Getenv("PYTHONPATH"); own != "" {
		startup += ":" + own
	}
	c.environ = append(os.Environ(), "PYTHONPATH="+startup, "TURBO_COMPARE="+c.socket())
	return c, nil
}

// launcher returns the words that start the observer in a Python that would not find it, or none.
func launcher(program, startup string) []string {
	script, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer func() { _ = script.Close() }()
	line, _ := bufio.NewReader(script).ReadSlice('\n')
	if match := ignoresPythonPath.FindStringSubmatch(string(line)); match != nil {
		return []string{strings.TrimSpace(match[1]), match[2], startup + "/sitecustomize.py"}
	}
	return nil
}

func (c *command) socket() string { return c.dir + "/socket" }

func (c *command) close() {
	_ = os.RemoveAll(c.dir)
	_ = c.plugins.Close()
}

func (c *command) runStock(ctx context.Context) (*os.ProcessState, error) { return c.run(ctx, c.argv) }

// runWarm takes the report through a FIFO, because it holds the names of tasks.
func (c *command) runWarm(ctx context.Context, counts *report.Report) (*os.ProcessState, error) {
	fifo := c.dir + "/report"
	turbod, err := os.Executable()
	if err := errors.Join(err, unix.Mkfifo(fifo, 0o600)); err != nil {
		return nil, err
	}
	keepOpen, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(fifo)
	if err != nil {
		return nil, errors.Join(err, keepOpen.Close())
	}
	defer func() { _ = reader.Close() }()
	read := make(chan struct{})
	go func() {
		defer close(read)
		text, _ := io.ReadAll(reader)
		_ = json.Unmarshal(text, counts) // a run that wrote none has failed, and said why
	}()
	defer func() { _ = keepOpen.Close(); <-read }()
	return c.run(ctx, slices.Concat([]string{turbod, "run"}, c.runFlags, []string{"--summary=no", "--report", fifo, "--"}, c.argv))
}

// run lends Ansible the user's input and errors, which the observer keeps for questions.
func (c *command) run(ctx context.Context, argv []string) (*os.ProcessState, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = c.environ, os.Stdin, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }() // the state says how
	select {
	case <-ended:
		return cmd.ProcessState, nil
	case <-ctx.Done():
	}
	interrupt := time.AfterFunc(interruptDelay, func() { _ = cmd.Process.Signal(os.Interrupt) })
	defer interrupt.Stop()
	kill := time.AfterFunc(killDelay, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	<-ended
	return cmd.ProcessState, nil
}
