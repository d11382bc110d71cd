package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"turbod/protocol/interpreter"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

// depthVariable counts how often a client has run something that may be a
// wrapper around a client. It is how a loop through a script ends.
const (
	depthVariable = "TURBO_DEPTH"
	maxDepth      = 8
)

func findPython(env []string) (string, error) {
	self, _ := system.Executable()
	return interpreter.Find(env, os.Args[0], self)
}

// countDepth returns the environment in which to start python.
func countDepth(python string, env []string) ([]string, error) {
	if !interpreter.IsPlain(python) {
		depth, _ := strconv.Atoi(settings.Lookup(env, depthVariable))
		if depth >= maxDepth {
			return nil, fmt.Errorf("%s leads back to turbo-client; set TURBO_PYTHON to the real Python", python)
		}
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, depthVariable+"=") })
		env = append(env, depthVariable+"="+strconv.Itoa(depth+1))
	}
	return env, nil
}
