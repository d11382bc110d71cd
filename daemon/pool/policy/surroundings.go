package policy

import (
	"slices"
	"strings"
)

// Surroundings are what a call brings that an import can read and a fork can
// change. They never change once made.
type Surroundings struct {
	Env   map[string]string
	Dir   Directory
	Umask int
}

// A Directory that was removed and made again is another directory.
type Directory struct {
	Path          string
	Device, Inode uint64
}

// Reads say which parts of their surroundings a zygote's imports read.
type Reads struct {
	Variables   []string `json:"variables"`
	Prefixes    []string `json:"prefixes"`    // of more variables
	Environment bool     `json:"environment"` // they walked it
	Directory   bool     `json:"directory"`
	Umask       bool     `json:"umask"`
}

// noise are the variables that differ from call to call within one play. They
// count where an import is seen to read them, and nowhere else.
var noise = []string{
	"_", "PWD", "OLDPWD", "SHLVL",
	"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AUTH_SOCK", "XDG_SESSION_ID",
	"SUDO_COMMAND", "SUDO_TTY", "INVOCATION_ID", "JOURNAL_STREAM", "ANSIBLE_TURBO_LOOKUP_TTL",
}

func isNoise(name string) bool {
	return strings.HasPrefix(name, "TURBO_") || slices.Contains(noise, name)
}

// differing returns the names of the variables on which a and b disagree.
func differing(a, b *Surroundings) (names []string) {
	for name, value := range a.Env {
		if other, set := b.Env[name]; !set || other != value {
			names = append(names, name)
		}
	}
	for name := range b.Env {
		if _, set := a.Env[name]; !set {
			names = append(names, name)
		}
	}
	return names
}

// sameEnvironment ignores the noise.
func sameEnvironment(a, b *Surroundings) bool {
	return !slices.ContainsFunc(differing(a, b), func(name string) bool { return !isNoise(name) })
}

// Like reports whether what failed in s would fail in other too, whatever it read.
func (s *Surroundings) Like(other *Surroundings) bool {
	return s.Dir == other.Dir && sameEnvironment(s, other)
}

// disagreement names something that was read and that differs between a and b, or is "".
func (r Reads) disagreement(a, b *Surroundings) string {
	switch {
	case r.Directory && a.Dir != b.Dir:
		return "the working directory"
	case r.Umask && a.Umask != b.Umask:
		return "the umask"
	}
	for _, name := range differing(a, b) {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if r.Environment || slices.Contains(r.Variables, name) || slices.ContainsFunc(r.Prefixes, hasPrefix) {
			return "the variable " + name
		}
	}
	return ""
}

// exceeds reports whether r holds more than the reads of a zygote above it.
func (r Reads) exceeds(above Reads) bool {
	return len(r.Variables) > len(above.Variables) ||
		r.Environment != above.Environment || r.Directory != above.Directory || r.Umask != above.Umask
}
