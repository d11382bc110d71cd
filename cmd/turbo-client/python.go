package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"turbod/protocol/inherit"
	"turbod/protocol/interpreter"
	"turbod/protocol/settings"
)

// depthVariable counts how often a client has run something that may be a
// wrapper around a client. It is how a loop through a script ends.
const (
	depthVariable = "TURBO_DEPTH"
	maxDepth      = 8
)

// stubMark tells the hook's stub that a client has had its payload already, so that it now runs that cold.
const stubMark = "TURBO_STUB=cold"

func findPython(env []string) (string, error) {
	self, _ := os.Executable()
	return interpreter.Find(env, os.Args[0], self)
}

// execPython becomes the real Python. It returns only on failure.
func execPython(python string, s script, env []string, signals inherit.Signals) error {
	if !interpreter.IsPlain(python) {
		depth, _ := strconv.Atoi(settings.Lookup(env, depthVariable))
		if depth >= maxDepth {
			return fmt.Errorf("%s leads back to turbo-client; set TURBO_PYTHON to the real Python", python)
		}
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, depthVariable+"=") })
		env = append(env, depthVariable+"="+strconv.Itoa(depth+1))
	}
	if s.fromStdin {
		if err := replay(s.text); err != nil {
			return err
		}
	}
	takeCharge()
	err := signals.Exec(python, append([]string{python}, os.Args[1:]...), env)
	return fmt.Errorf("run %s (TURBO_PYTHON): %w", python, err)
}
