// Package envs finds the checkout and the environments that the script "ensure" builds in it.
package envs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Tests may change directory, so the place where the process began is what counts.
var startDir, _ = os.Getwd()

// Root returns the checkout that the process was started in.
func Root() (string, error) {
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test/envs/ensure")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("not inside a turbod checkout: " + startDir)
		}
	}
}

var paths sync.Map // name → func() (string, error)

// Path returns the directory of the named environment, and builds it first if need be.
func Path(name string) (string, error) {
	once, _ := paths.LoadOrStore(name, sync.OnceValues(func() (string, error) { return ensure(name) }))
	return once.(func() (string, error))()
}

func ensure(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(root, "test/envs/ensure"), name)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build environment %s: %w\n%s", name, err, &stderr)
	}
	_, _ = stderr.WriteTo(os.Stderr)
	return strings.TrimSpace(string(out)), nil
}
