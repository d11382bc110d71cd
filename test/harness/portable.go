package harness

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"turbod/test/envs"
)

//go:embed plugins/like_macos.py
var likeMacOSSource string

// allPortable has every playbook run as if Playbook.Portable were set.
var allPortable = os.Getenv("TURBOD_PORTABLE") != ""

// PortableBin is like Bin, for the build that macOS gets. Bin's programs are its agents.
func PortableBin(t T) string {
	t.Helper()
	dir, err := portableBinaries()
	must(t, err)
	return dir
}

var portableBinaries = sync.OnceValues(func() (string, error) {
	root, err := envs.Root()
	if err != nil {
		return "", err
	}
	agents, err := binaries()
	if err != nil {
		return "", err
	}
	dir, err := processDir()
	if err != nil {
		return "", err
	}
	if err := copyBuild(root, "test-portable", []string{"-tags", "portable", "-ldflags", "-w"}, dir, "turbod", "turbo-client"); err != nil {
		return "", err
	}
	const pack = `mkdir -p "$1"; for name in turbod turbo-client; do gzip -1 <"$0/$name" >"$1/$name.gz"; done`
	if out, err := exec.Command("sh", "-ec", pack, agents, dir+"/agents/linux-"+runtime.GOARCH).CombinedOutput(); err != nil {
		return "", fmt.Errorf("pack the agents: %w\n%s", err, out)
	}
	return dir, nil
})

// likeMacOS returns a variable under which a Python lacks what only Linux has, and fails the test
// if the hook reaches for /proc or an abstract socket.
func (s *Sandbox) likeMacOS() string {
	s.t.Helper()
	dir := s.Dir + "/like-macos"
	s.Write(dir+"/sitecustomize.py", likeMacOSSource)
	s.t.Cleanup(func() {
		if used := s.Read(dir + "/used"); used != "" {
			s.t.Errorf("the hook used what macOS lacks:\n%s", used)
		}
	})
	return "PYTHONPATH=" + dir
}
