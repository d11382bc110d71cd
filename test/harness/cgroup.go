package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// NewCgroup makes a cgroup below ours and returns its directory. When the test ends, it must
// soon be empty, and is removed with those below it. It needs root.
func (s *Sandbox) NewCgroup() string {
	s.t.Helper()
	mount, _, _ := strings.Cut(s.Run(s.Command("findmnt", "-nt", "cgroup2", "-o", "TARGET")).Stdout, "\n")
	if mount == "" {
		s.t.Fatalf("harness: no cgroup2 file system is mounted")
	}
	_, ours, _ := strings.Cut("\n"+s.Read("/proc/self/cgroup"), "\n0::")
	dir := filepath.Join(mount, strings.TrimSpace(ours), filepath.Base(s.Dir))
	must(s.t, os.Mkdir(dir, 0o755))
	s.t.Cleanup(func() {
		s.WaitFor("an empty cgroup", func() bool { return strings.Contains(s.Read(dir+"/cgroup.events"), "populated 0") })
		var groups []string
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			must(s.t, os.Remove(group))
		}
	})
	return dir
}
