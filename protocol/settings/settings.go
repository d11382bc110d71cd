// Package settings reads turbod's environment variables.
package settings

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"turbod/protocol"
)

// Defaults.
const (
	DefaultTTL           = 15 * time.Second
	DefaultMaxWorkers    = 128
	DefaultSessionMaxAge = 10 * time.Minute
)

// Mode is how a call is run.
type Mode string

// The values of TURBO_MODE.
const (
	Auto     Mode = "auto"
	Fork     Mode = "fork"
	Resident Mode = "resident"
	Off      Mode = "off"
)

// ErrOff is why a call in mode Off runs cold.
var ErrOff = protocol.Coded(protocol.CodeModeOff, errors.New("TURBO_MODE is off"))

// Settings are one call's settings.
type Settings struct {
	Python        string         // empty: search for it
	TTL           *time.Duration // nil: the daemon's own
	Mode          Mode
	Strict        bool
	MaxWorkers    int
	CallTimeout   time.Duration // 0: none
	SessionMaxAge time.Duration
	RuntimeDir    string  // empty: the user's default
	MaxMemory     *uint64 // bytes; nil: the default; 0: no limit
	KeepTokens    *bool   // nil: only for the plugins that turbod knows
}

// Parse reads env, a list of NAME=value. An error names the variable and the
// accepted forms but not the value, so it is safe to log.
func Parse(env []string) (Settings, error) {
	s := Settings{Mode: Auto, MaxWorkers: DefaultMaxWorkers, SessionMaxAge: DefaultSessionMaxAge}
	var err error
	read(env, "TURBO_PYTHON", parsePath, &s.Python, &err)
	read(env, "TURBO_MODE", parseMode, &s.Mode, &err)
	read(env, "TURBO_STRICT", ParseBool, &s.Strict, &err)
	read(env, "TURBO_MAX_WORKERS", parseCount, &s.MaxWorkers, &err)
	read(env, "TURBO_CALL_TIMEOUT", ParseTimeout, &s.CallTimeout, &err)
	read(env, "TURBO_SESSION_MAX_AGE", ParseDuration, &s.SessionMaxAge, &err)
	read(env, "TURBO_RUNTIME_DIR", parsePath, &s.RuntimeDir, &err)
	read(env, "TURBO_MAX_MEMORY", optional(ParseSize), &s.MaxMemory, &err)
	read(env, "TURBO_KEEP_TOKENS", optional(ParseBool), &s.KeepTokens, &err)
	if !read(env, "TURBO_TTL", optional(ParseDuration), &s.TTL, &err) {
		read(env, "ANSIBLE_TURBO_LOOKUP_TTL", optional(ParseDuration), &s.TTL, &err)
	}
	return s, err
}

// minAheadTTL is the least that keeps a daemon until a task that it was warmed for.
const minAheadTTL = 5 * time.Second

// WarmsAhead is false if the only worker must be left to tasks, or if the daemon may leave before they come.
func (s Settings) WarmsAhead() bool {
	return s.Mode != Off && s.MaxWorkers != 1 && s.TTLOr(minAheadTTL) >= minAheadTTL
}

// Run are the settings of a whole run, which the controller reads.
type Run struct {
	SSH        bool
	Containers bool
	Summary    *bool  // nil: on a terminal
	Report     string // empty: none
	CacheDir   string // empty: the user's default
	CacheOff   bool
	ForkTasks  bool // every task gets Ansible's own fork
}

// ParseRun is Parse for the settings of a run.
func ParseRun(env []string) (Run, error) {
	var r Run
	var err error
	read(env, "TURBO_SSH", ParseBool, &r.SSH, &err)
	read(env, "TURBO_CONTAINERS", ParseBool, &r.Containers, &err)
	read(env, "TURBO_SUMMARY", optional(ParseBool), &r.Summary, &err)
	read(env, "TURBO_FORK_TASKS", ParseBool, &r.ForkTasks, &err)
	read(env, "TURBO_REPORT", ParseOptionalPath, &r.Report, &err)
	read(env, "TURBO_CACHE_DIR", ParseOptionalPath, &r.CacheDir, &err)
	if IsOff(r.Report) {
		r.Report = ""
	}
	if IsOff(r.CacheDir) {
		r.CacheDir, r.CacheOff = "", true
	}
	return r, err
}

// TTLOr returns the TTL that was set, or else fallback.
func (s Settings) TTLOr(fallback time.Duration) time.Duration {
	if s.TTL == nil {
		return fallback
	}
	return *s.TTL
}

// Lookup returns name's value in env without padding. Empty means unset.
func Lookup(env []string, name string) string {
	for _, entry := range env {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// read reports whether name is set. It keeps the first error in failed.
func read[T any](env []string, name string, parse func(string) (T, error), into *T, failed *error) bool {
	text := Lookup(env, name)
	if text == "" {
		return false
	}
	if value, err := parse(text); err == nil {
		*into = value
	} else if *failed == nil {
		*failed = protocol.Coded(protocol.CodeBadSetting, fmt.Errorf("%s is not valid: %w", name, err))
	}
	return true
}
