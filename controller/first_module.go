package controller

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"turbod/controller/cache"
	"turbod/protocol"
	"turbod/protocol/settings"
)

// valueOptions may have secrets for values, and do not decide which module comes first.
var valueOptions = []string{"-e", "--extra-vars", "-a", "--args"}

// commandKey tells one Ansible command from another. It is empty for any other program, and under
// "turbod compare", whose tasks will not have this process's PYTHONPATH.
func commandKey(program string, args []string) string {
	cwd, err := os.Getwd()
	if name := filepath.Base(program); err != nil || os.Getenv("TURBO_COMPARE") != "" || (name != "ansible-playbook" && name != "ansible") {
		return ""
	}
	words := []string{cwd, program}
	for i, arg := range args {
		isJoinedValue := slices.ContainsFunc(valueOptions, func(option string) bool { return strings.HasPrefix(arg, option) })
		if !isJoinedValue && (i == 0 || !slices.Contains(valueOptions, args[i-1])) {
			words = append(words, arg)
		}
	}
	return fmt.Sprintf("%.20x", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
}

// firstModule returns the first warm-up that a command's last run asked for, in this process's
// environment. Ansible takes most of a second to reach the hook, and a daemon can import an SDK
// meanwhile. The entry is used up: a run that still has a local module writes it anew.
func firstModule(set settings.Run, key, run string) (w warmUp, found bool) {
	dir, err := cache.Ensure(set)
	if err != nil || key == "" {
		return w, false
	}
	frame, err := protocol.NewConn(bytes.NewBuffer(cache.Take(dir, cache.First, key))).Read()
	if err != nil || frame.Decode(&w.WarmUp) != nil {
		return w, false
	}
	w.payload, w.Env, w.Run, w.Compiled = frame.Data, os.Environ(), run, filepath.Join(dir, cache.Format, cache.Bytecode)
	return w, true
}
