package pool

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"turbod/daemon/caller"
	"turbod/protocol/interpreter"
)

// A baseKey is everything that selects a base. Each call carries only its
// directory, its umask and its noise variables.
type baseKey struct {
	python  string
	env     [sha256.Size]byte // all but the noise, since libraries read variables as they are imported
	limits  caller.Limits
	ignored string // signals
	cwd     string // empty unless it decides which Python starts, or what that imports
}

// noise are the variables that differ from call to call and that nothing reads at import.
var noise = []string{
	"_", "PWD", "OLDPWD", "SHLVL",
	"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AUTH_SOCK", "XDG_SESSION_ID",
	"SUDO_COMMAND", "SUDO_TTY", "INVOCATION_ID", "JOURNAL_STREAM",
}

// splitEnv returns the variables that a base starts with, and the noise.
func splitEnv(env []string) (stable, perCall []string) {
	for _, entry := range env {
		name, _, valid := strings.Cut(entry, "=")
		switch {
		case !valid || name == "" || strings.ContainsRune(entry, 0):
		case strings.HasPrefix(name, "TURBO_") || slices.Contains(noise, name):
			perCall = append(perCall, entry)
		default:
			stable = append(stable, entry)
		}
	}
	return stable, perCall
}

func keyOf(req *Request) baseKey {
	stable, _ := splitEnv(req.Env)
	slices.Sort(stable)
	key := baseKey{
		python: req.Python, env: sha256.Sum256([]byte(strings.Join(stable, "\x00"))),
		limits: req.Caller.Limits, ignored: req.Caller.Ignored,
	}
	if slices.ContainsFunc(stable, searchesCwd) || !interpreter.IsPlain(req.Python) {
		key.cwd, _ = os.Readlink("/proc/self/fd/" + strconv.Itoa(int(req.Caller.Cwd.Fd())))
	}
	return key
}

// searchesCwd reports whether entry is a search path with a relative part.
func searchesCwd(entry string) bool {
	switch name, value, _ := strings.Cut(entry, "="); name {
	case "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH":
		return slices.ContainsFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) })
	}
	return false
}
