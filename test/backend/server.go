// Package backend runs real servers on loopback for tests and the benchmark.
//
// Each StartX returns a server that is ready; Close ends it and removes its files. In a test, use
// Must, which does both:
//
//	kube := backend.Must(t, backend.StartKube)
//
// Stop and Restart take a server away and bring it back at the same address. Kube and SSHD need
// programs from conda-forge or the system, so their tests carry the build tag "backends".
package backend

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// startLimit is generous because tests share a few busy cores.
const startLimit = 3 * time.Minute

// T is the part of testing.TB that this package uses.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Must starts a server for the length of a test.
func Must[S interface{ Close() }](t T, start func() (S, error)) S {
	t.Helper()
	s, err := start()
	if err != nil {
		t.Fatalf("backend: %v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// server is one child process with a port and a directory.
type server struct {
	Dir  string // Its files, and its output in "log".
	Port int

	argv    []string
	environ []string
	ready   func() error

	process *os.Process
	exited  chan struct{}
}

func newServer(name string) (*server, error) {
	port, err := reservePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/tmp", "turbod-"+name+"-")
	return &server{Dir: dir, Port: port}, err
}

// Addr returns "127.0.0.1:PORT".
func (s *server) Addr() string { return loopback(s.Port) }

func (s *server) path(name string) string { return filepath.Join(s.Dir, name) }

// Restart stops the server if it runs, starts it, and waits until it is ready.
func (s *server) Restart() error {
	s.Stop()
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.argv[0], s.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	cmd.Env = append([]string{"PATH=/usr/bin:/bin", "HOME=" + s.Dir, "TMPDIR=" + s.Dir}, s.environ...)
	// A test that panics or times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // Pdeathsig follows the thread.
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	if err := s.awaitReady(); err != nil {
		s.Stop()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s: %w\n%s", s.argv[0], err, output[max(0, len(output)-4000):])
	}
	return nil
}

func (s *server) awaitReady() error {
	deadline := time.After(startLimit)
	for {
		err := s.ready()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("exited while starting")
		case <-deadline:
			return fmt.Errorf("not ready after %v: %w", startLimit, err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop kills the server, and keeps its port and files for Restart.
func (s *server) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
		s.process = nil
	}
}

// InitPID returns our number for process 1 of a server that has a PID namespace, or 0 if it is down.
func (s *server) InitPID() int {
	if s.process == nil {
		return 0
	}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", s.process.Pid))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(children)))
	return pid
}

// Close stops the server and removes its files.
func (s *server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.Dir)
}

// launch starts the server for the first time, and leaves nothing behind if that fails.
func (s *server) launch(prepare func() error) error {
	err := prepare()
	if err == nil {
		err = s.Restart()
	}
	if err != nil {
		s.Close()
	}
	return err
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

var reservations sync.Map // Keeps each reservation's socket from the garbage collector.

// reservePort returns a port that stays ours while nothing listens on it. It lies below the range
// that the kernel hands out, and an abstract socket claims it against other test processes.
func reservePort() (int, error) {
	for range 100 {
		port := 20000 + rand.IntN(12000)
		claim, err := net.Listen("unix", fmt.Sprintf("@turbod-test-port-%d", port))
		if err != nil {
			continue
		}
		reservations.Store(port, claim)
		if probe, err := net.Listen("tcp", loopback(port)); err == nil {
			return port, probe.Close()
		}
	}
	return 0, errors.New("no free loopback port")
}

// plainClient never uses a proxy.
var plainClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func expectOK(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
