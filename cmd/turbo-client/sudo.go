//go:build linux && !portable

package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/notes"
)

// This is root's side of wire.Request's Shortcut. Only root can read sudo's policy.

// leastMemory is the limit below which Go's runtime may crash. The hook's stub knows it too.
const leastMemory = 4 << 30

var firstPolicy = sync.OnceValue(func() string { return blindPolicy("/etc") })

// vouchForSudo returns what to do once the module has ended: tell the agent if the policy that
// admitted this call still stands, and would have admitted any other script too.
func vouchForSudo(brief briefing) func() {
	vouch := brief.sudo && os.Getenv("SUDO_UID") != "" && firstPolicy() != ""
	return func() {
		if vouch && blindPolicy("/etc") == firstPolicy() {
			notes.Send(brief.run, protocol.Note{Kind: protocol.NoteBlindSudo})
		}
	}
}

// takeShortcut is awaitHandover for a client that sudo has started, which closes descriptor 3.
// words are what the hook has put before Python in the command. The last names the agent's socket.
func takeShortcut(words []string) bool {
	var space, data unix.Rlimit
	_, _ = unix.Getrlimit(unix.RLIMIT_AS, &space), unix.Getrlimit(unix.RLIMIT_DATA, &data)
	if min(space.Cur, data.Cur) < leastMemory || firstPolicy() == "" {
		return false
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil || unix.Connect(fd, &unix.SockaddrUnix{Name: "@" + words[len(words)-1]}) != nil {
		return false
	}
	// Anyone can take the name once the agent has given up.
	if uid, _, err := protocol.PeerOfDescriptor(fd); err != nil || strconv.Itoa(uid) != os.Getenv("SUDO_UID") {
		return false
	}
	if before, after, found := strings.Cut(os.Getenv("SUDO_COMMAND"), strings.Join(words, " ")+" "); found {
		_ = os.Setenv("SUDO_COMMAND", before+after)
	}
	return awaitHandover(stream(fd))
}

// blindPolicy returns sudo's policy if it is all in the usual files, and treats every script of
// /bin/sh alike. In any doubt it returns "".
func blindPolicy(etc string) (policy string) {
	names := []string{"/sudoers", "/sudoers-rs", "/sudo.conf", "/nsswitch.conf"}
	parts, err := os.ReadDir(etc + "/sudoers.d")
	if err != nil && !os.IsNotExist(err) {
		return ""
	}
	for _, part := range parts {
		names = append(names, "/sudoers.d/"+part.Name())
	}
	for _, name := range names {
		text, err := os.ReadFile(etc + name)
		if err != nil && (!os.IsNotExist(err) || name == "/sudoers") {
			return ""
		}
		lines := slices.DeleteFunc(strings.Split(string(text), "\n"), isComment)
		for line := range strings.Lines(strings.ReplaceAll(strings.Join(lines, "\n"), "\\\n", " ")) {
			if words := strings.Fields(line); len(words) > 0 && !isBlind(name, words) {
				return ""
			}
		}
		policy += name + "\x00" + string(text)
	}
	return policy
}

// In sudoers, "#" also starts a uid and an include.
func isComment(line string) bool {
	rest, marked := strings.CutPrefix(strings.TrimSpace(line), "#")
	return marked && !strings.HasPrefix(rest, "include") && strings.IndexAny(strings.TrimPrefix(rest, "-"), "0123456789") != 0
}

func isBlind(file string, words []string) bool {
	line := strings.ToLower(strings.Join(words, " "))
	switch {
	case file == "/nsswitch.conf":
		return !strings.HasPrefix(line, "sudoers") || line == "sudoers: files"
	case file == "/sudo.conf":
		return !strings.HasPrefix(line, "plugin") || (len(words) == 3 && words[2] == "sudoers.so")
	case strings.Contains(line, "include"):
		return strings.Join(words, " ")[1:] == "includedir /etc/sudoers.d"
	case strings.HasSuffix(line, `\`): // blanks followed it, and it still continues the line
		return false
	}
	// A regular expression, rules for what a command runs, or another /etc.
	if slices.ContainsFunc([]string{"^", "intercept", "log_subcmds", "chroot"}, func(word string) bool { return strings.Contains(line, word) }) {
		return false
	}
	// Arguments follow a path, which sudo matches by its last part or as a pattern.
	return !slices.ContainsFunc(words[:len(words)-1], func(word string) bool {
		return strings.Contains(word, "/") && (strings.HasSuffix(word, "sh") || strings.HasSuffix(word, "box") || strings.ContainsAny(word, `*?[\`))
	})
}
