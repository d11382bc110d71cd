package harness

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"turbod/test/envs"
)

// Environment is a virtualenv built by test/envs/ensure.
type Environment struct {
	Name   string
	Dir    string
	Python string
	// Core is the minor version of its ansible-core (14 for 2.14), or 0 if it has none.
	Core int
}

// Env returns the named environment, and builds it first if need be. "old" has a core release
// from before 2.19 and "new" the newest; "test/envs/ensure --help" lists the rest.
func Env(t T, name string) Environment {
	t.Helper()
	dir, err := envs.Path(name)
	must(t, err)
	env := Environment{Name: name, Dir: dir, Python: filepath.Join(dir, "bin/python")}
	if found, _ := filepath.Glob(dir + "/lib/*/site-packages/ansible_core-*.dist-info"); found != nil {
		env.Core, err = strconv.Atoi(strings.Split(filepath.Base(found[0]), ".")[1])
		must(t, err)
	}
	return env
}

// Cores names an environment for each supported release of ansible-core, oldest first. With "bare-"
// before it, the name is that of one without collections or SDKs.
func Cores(t T) []string {
	t.Helper()
	out, err := exec.Command(Root(t)+"/test/envs/ensure", "--cores").Output()
	must(t, err)
	return strings.Fields(string(out))
}

// Program returns the path of one of the environment's programs, such as "ansible-runner".
func (e Environment) Program(name string) string { return filepath.Join(e.Dir, "bin", name) }

// SitePackages returns the directory that holds its libraries and "ansible_collections".
func (e Environment) SitePackages() string {
	found, _ := filepath.Glob(e.Dir + "/lib/*/site-packages")
	if found == nil {
		return ""
	}
	return found[0]
}

// SystemPython is the interpreter for tasks that run as a second user, who may be unable to
// reach the checkout or a Python in the first user's home. It has none of the SDKs.
const SystemPython = "/usr/bin/python3"

// A Parent is a *testing.T, which this package does not import.
type Parent[Sub any] interface {
	T
	Run(name string, test func(Sub)) bool
	Parallel()
}

// OnBothCores runs test in two parallel subtests, with the environments "old" and "new".
func OnBothCores[P Parent[P]](t P, test func(P, Environment)) {
	t.Helper()
	for _, name := range []string{"old", "new"} {
		t.Run(name, func(t P) {
			t.Parallel()
			test(t, Env(t, name))
		})
	}
}
