package harness

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"turbod/protocol/rundir"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// waitTimeout bounds a wait for something that should happen at once, on a busy machine.
	waitTimeout = 30 * time.Second
)

// Sandbox is one test's own directories, environment and processes. Its methods are safe for
// concurrent use.
type Sandbox struct {
	Dir        string // Holds all the others. Its path is short, and other users can enter it.
	RuntimeDir string // TURBO_RUNTIME_DIR. A test that wants another should keep it under Dir.
	Home       string // HOME
	Tmp        string // TMPDIR
	Work       string // Where commands start and playbooks are written.
	Data       string // Work/data. What a task changes here is recorded in its TaskResult.

	t       T
	serial  atomic.Int64
	running sync.Map // The set of *Process that have not ended.

	mu   sync.Mutex
	vars map[string]string
}

// NewSandbox makes a sandbox. When the test ends, its daemons are sent SIGTERM, and any of its
// processes that then stays is killed and fails the test.
func NewSandbox(t T) *Sandbox {
	t.Helper()
	s := newSandbox(t)
	t.Cleanup(s.close)
	return s
}

func newSandbox(t T) *Sandbox {
	t.Helper()
	// Not TMPDIR, which may be long or private. All names have one length, so that none is a
	// prefix of another and sizes that include a path are equal in any two sandboxes.
	dir := "/tmp/tb-" + strings.ToLower(rand.Text()[:8])
	s := &Sandbox{
		t: t, Dir: dir, RuntimeDir: dir + "/run", Home: dir + "/home", Tmp: dir + "/tmp",
		Work: dir + "/work", Data: dir + "/work/data",
	}
	for _, path := range []string{s.Dir, s.RuntimeDir, s.Home, s.Tmp, s.Work, s.Data} {
		must(t, os.Mkdir(path, 0o700))
		must(t, os.Chmod(path, 0o755))
	}
	must(t, os.Chmod(s.RuntimeDir, 0o700))
	must(t, os.Chmod(s.Tmp, 0o777|os.ModeSticky))
	s.vars = map[string]string{
		"PATH":              systemPath,
		"HOME":              s.Home,
		"TMPDIR":            s.Tmp,
		"LANG":              "C.UTF-8",
		"TURBO_RUNTIME_DIR": s.RuntimeDir,
		"TURBO_CACHE_DIR":   s.Dir + "/cache",
		// Ansible expands "~" from the password file, not from HOME.
		"ANSIBLE_REMOTE_TMP": s.Home + "/.ansible/tmp",
		"ANSIBLE_ASYNC_DIR":  s.Home + "/.ansible_async",
		// An AWS task that forgets its endpoint must still reach nothing but loopback.
		"AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID":         "testing",
		"AWS_SECRET_ACCESS_KEY":     "testing",
		"AWS_ENDPOINT_URL":          "http://127.0.0.1:1",
	}
	return s
}

func (s *Sandbox) close() {
	s.endProcesses()
	for _, report := range s.TakeRaceReports() {
		s.t.Errorf("a data race in turbod:\n%s", report)
	}
	if err := os.RemoveAll(s.Dir); err != nil {
		s.t.Errorf("harness: %v", err)
	}
}

// Setenv sets a variable for everything that the sandbox starts from now on.
func (s *Sandbox) Setenv(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vars[name] = value
}

// Environ returns the sandbox's whole environment, which takes nothing from the test's own.
// Each change is "NAME=value" to set a variable or "NAME" to remove it.
func (s *Sandbox) Environ(changes ...string) []string { return s.environ(nil, changes) }

// environ lays the sandbox's variables over defaults, and changes over both.
func (s *Sandbox) environ(defaults map[string]string, changes []string) []string {
	vars := map[string]string{}
	maps.Copy(vars, defaults)
	s.mu.Lock()
	maps.Copy(vars, s.vars)
	s.mu.Unlock()
	for _, change := range changes {
		if name, value, set := strings.Cut(change, "="); set {
			vars[name] = value
		} else {
			delete(vars, name)
		}
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		list = append(list, name+"="+vars[name])
	}
	return list
}

// Path resolves a name against Work. An absolute name is returned as it is.
func (s *Sandbox) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Work, name)
}

// Write creates a file and its directories, and returns its path. A file that starts with "#!"
// is made executable.
func (s *Sandbox) Write(name, content string) string {
	s.t.Helper()
	path, mode := s.Path(name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, writeFile(path, content, mode))
	return path
}

// Read returns a file's content, or "" if there is no such file.
func (s *Sandbox) Read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.Path(name))
	if !os.IsNotExist(err) {
		must(s.t, err)
	}
	return string(content)
}

// WaitFor fails the test unless done soon returns true. It is for events that a black-box test
// can only poll, such as a file appearing.
func (s *Sandbox) WaitFor(what string, done func() bool) {
	s.t.Helper()
	if !eventually(waitTimeout, done) {
		s.t.Fatalf("waited %v for %s\nprocesses: %v", waitTimeout, what, s.Processes())
	}
}

func eventually(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Daemon is one entry of "turbod list --json".
type Daemon struct {
	Collection     string  `json:"collection"`
	PID            int     `json:"pid"`
	State          string  `json:"state"`
	Socket         string  `json:"socket"`
	UptimeSeconds  float64 `json:"uptime_seconds"`
	TTLSeconds     float64 `json:"ttl_seconds"`
	ExitsInSeconds float64 `json:"exits_in_seconds"`
	Active         int     `json:"active"`
	Queued         int     `json:"queued"`
	Calls          int     `json:"calls"`
	Workers        int     `json:"workers"`
	RSSBytes       int64   `json:"rss_bytes"`
}

// Turbod runs the turbod binary to its end.
func (s *Sandbox) Turbod(args ...string) Output {
	s.t.Helper()
	return s.Run(s.Command(Turbod(s.t), args...))
}

// List returns what "turbod list --json" prints.
func (s *Sandbox) List() []Daemon {
	s.t.Helper()
	out := s.Turbod("list", "--json")
	var daemons []Daemon
	if err := json.Unmarshal([]byte(out.Stdout), &daemons); err != nil || out.Exit != 0 {
		s.t.Fatalf("turbod list --json: %v\n%v", err, out)
	}
	return daemons
}

// Place returns the files of the daemon that a client would start for a collection, if the test ran
// that client just as it is itself.
func (s *Sandbox) Place(collection string) rundir.Place {
	s.t.Helper()
	session := strings.TrimSpace(s.Run(s.Command(Client(s.t), "--turbod-session")).Stdout)
	return rundir.Place{Dir: s.RuntimeDir, Collection: collection, Session: session}
}
