//go:build linux && !portable

package main

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// awaitHandover serves a link's agent, which starts the client while Ansible still builds the
// payload. The payload's path and the call's variables then come from it, each with a NUL
// after it, and one more at the end. It reports false if they never do.
func awaitHandover(agent stream) bool {
	if _, err := agent.Write([]byte{'.'}); err != nil {
		return false
	}
	text, _ := readAll(agent, 4096)
	_ = unix.Close(int(agent))
	whole, complete := strings.CutSuffix(string(text), "\x00\x00")
	if !complete {
		return false
	}
	words := strings.Split(whole, "\x00")
	if os.Args = os.Args[:1]; words[0] != "-" { // which stands for stdin
		os.Args = append(os.Args, words[0])
	}
	for _, entry := range words[1:] {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // a shell has accepted both
	}
	if os.Getenv("_") == os.Args[0] { // bash names the program that it runs
		_ = os.Setenv("_", os.Getenv("TURBO_RUN_PYTHON"))
	}
	return true
}
