package dial

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"turbod/protocol/system"
)

// FindClient prefers the turbo-client that was installed with this turbod.
func FindClient() (string, error) { return find("turbo-client", "turbod") }

func find(name, beside string) (string, error) {
	if path, err := BesideSelf(name); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside %s nor on PATH", name, beside)
	}
	return path, nil
}

// BesideSelf finds a program in the directory of the running one.
func BesideSelf(name string) (string, error) {
	self, err := system.Executable()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(self), name))
}
