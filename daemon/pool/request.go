package pool

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"turbod/daemon/caller"
	"turbod/daemon/pool/policy"
	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/settings"
)

// A Request is a call that needs a worker.
type Request struct {
	protocol.Call
	Caller   *caller.Caller
	Settings settings.Settings
	Payload  *ansiballz.Payload
	Code     *store.Code
	KeepAll  bool // see policy.Call

	interpreter command
}

// A command is all that starts a base and that no fork of it can change. It is comparable.
type command struct {
	python  string // as the caller named it
	program string
	limits  caller.Limits
	ignored uint64 // signals
	cwd     string // empty unless it decides which Python starts, or what that imports
}

// examine drops what no process could inherit from req's environment, and works out its interpreter.
func (p *Pool) examine(req *Request) error {
	req.Env = slices.DeleteFunc(req.Env, func(entry string) bool {
		return strings.IndexByte(entry, '=') < 1 || strings.ContainsRune(entry, 0)
	})
	program, err := p.originals.of(req.Python)
	req.interpreter = command{python: req.Python, program: program, limits: req.Caller.Limits, ignored: req.Ignored}
	if slices.ContainsFunc(req.Env, searchesCwd) {
		req.interpreter.cwd, _ = os.Readlink(req.cwdPath())
	}
	return err
}

func (req *Request) cwd() int { return int(req.Caller.Cwd.Fd()) }

// cwdPath leads to the working directory, in this process and in a child before its exec.
func (req *Request) cwdPath() string { return "/proc/self/fd/" + strconv.Itoa(req.cwd()) }

func (req *Request) surroundings() *policy.Surroundings {
	s := &policy.Surroundings{Env: make(map[string]string, len(req.Env)), Umask: req.Umask}
	for _, entry := range slices.Backward(req.Env) { // the first of a name counts
		name, value, _ := strings.Cut(entry, "=")
		s.Env[name] = value
	}
	var info unix.Stat_t
	_ = unix.Fstat(req.cwd(), &info)
	s.Dir.Path, _ = os.Readlink(req.cwdPath())
	s.Dir.Device, s.Dir.Inode = uint64(info.Dev), info.Ino //nolint:unconvert // 32 bits on some machines
	return s
}

// setting returns what Python needs to take on the request's code and surroundings.
func (req *Request) setting() setting {
	var block []byte
	for _, entry := range req.Env {
		block = append(append(block, entry...), 0)
	}
	return setting{
		Zip: hex.EncodeToString([]byte(req.Code.Path)), FQN: req.Payload.FQN,
		Env: hex.EncodeToString(block), Umask: req.Umask, Compiled: hex.EncodeToString([]byte(req.Compiled)),
		OOMScore: req.Caller.OOMScore, Blocked: req.Blocked,
	}
}

// searchesCwd reports whether entry is a search path with a relative part.
func searchesCwd(entry string) bool {
	switch name, value, _ := strings.Cut(entry, "="); name {
	case "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH":
		return slices.ContainsFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) })
	}
	return false
}

// redact replaces the environment's values in text with their names.
func redact(text string, env []string) string {
	type secret struct{ name, value string }
	var secrets []secret
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		for _, part := range append(strings.Split(value, ":"), value) {
			if len(part) >= 4 { // shorter ones would match ordinary words
				secrets = append(secrets, secret{name, part})
			}
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.value, "$"+s.name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
