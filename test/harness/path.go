package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// PathWithoutAnsible returns a directory with all of the system's programs but Ansible's. It is the
// PATH for a test of what looks for Ansible there, as "turbod doctor" does.
func PathWithoutAnsible(t T) string {
	t.Helper()
	dir, err := pathWithoutAnsible()
	must(t, err)
	return dir
}

var pathWithoutAnsible = sync.OnceValues(func() (string, error) {
	links, err := processDir()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"} {
		programs, _ := filepath.Glob(dir + "/*")
		for _, program := range programs {
			name := filepath.Base(program)
			if strings.HasPrefix(name, "ansible") {
				continue
			}
			if err := os.Symlink(program, filepath.Join(links, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				return "", err
			}
		}
	}
	return links, nil
})
