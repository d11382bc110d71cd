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
)

// A job is a request, with what the pool has worked out from it.
type job struct {
	*Request
	interpreter command
	env         []string
}

// A command is all that starts a base and that no fork of it can change. It is comparable.
type command struct {
	python  string // as the caller named it
	program string
	limits  caller.Limits
	ignored uint64 // signals
	cwd     string // empty unless it decides which Python starts, or what that imports
}

func (p *Pool) newJob(req *Request) (*job, error) {
	program, err := p.originals.of(req.Python)
	j := &job{req, command{python: req.Python, program: program, limits: req.Caller.Limits, ignored: req.Ignored}, validEntries(req.Env)}
	if slices.ContainsFunc(j.env, searchesCwd) {
		j.interpreter.cwd, _ = os.Readlink(j.cwdPath())
	}
	return j, err
}

func (j *job) cwd() int { return int(j.Caller.Cwd.Fd()) }

// cwdPath leads to the working directory, in this process and in a child before its exec.
func (j *job) cwdPath() string { return "/proc/self/fd/" + strconv.Itoa(j.cwd()) }

func (j *job) surroundings() *policy.Surroundings {
	s := &policy.Surroundings{Env: make(map[string]string, len(j.env)), Umask: j.Caller.Umask}
	for _, entry := range slices.Backward(j.env) { // the first of a name counts
		name, value, _ := strings.Cut(entry, "=")
		s.Env[name] = value
	}
	var info unix.Stat_t
	_ = unix.Fstat(j.cwd(), &info)
	s.Dir.Path, _ = os.Readlink(j.cwdPath())
	s.Dir.Device, s.Dir.Inode = uint64(info.Dev), info.Ino //nolint:unconvert // 32 bits on some machines
	return s
}

// setting returns what Python needs to take on the job's code and surroundings.
func (j *job) setting() setting {
	var block []byte
	for _, entry := range j.env {
		block = append(append(block, entry...), 0)
	}
	return setting{
		Zip: hex.EncodeToString([]byte(j.Code.Path)), FQN: j.Payload.FQN,
		Env: hex.EncodeToString(block), Umask: j.Caller.Umask, Compiled: hex.EncodeToString([]byte(j.Compiled)),
		OOMScore: j.Caller.OOMScore, Blocked: j.Blocked,
	}
}

func validEntries(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.IndexByte(entry, '=') < 1 || strings.ContainsRune(entry, 0)
	})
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
