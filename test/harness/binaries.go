package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"turbod/protocol/rundir"
	"turbod/test/envs"
)

// Root returns the checkout's directory.
func Root(t T) string {
	t.Helper()
	root, err := envs.Root()
	must(t, err)
	return root
}

// Bin returns the directory of the real binaries: $TURBOD_BIN, or else one that every user can
// read, built once for this process.
func Bin(t T) string {
	t.Helper()
	dir, err := binaries()
	must(t, err)
	return dir
}

// Turbod returns the path of the turbod binary.
func Turbod(t T) string { t.Helper(); return filepath.Join(Bin(t), "turbod") }

// Client returns the path of the turbo-client binary.
func Client(t T) string { t.Helper(); return filepath.Join(Bin(t), "turbo-client") }

var binaries = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("TURBOD_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	root, err := envs.Root()
	if err != nil {
		return "", err
	}
	dependOnSources(root)
	dir, err := processDir()
	if err != nil {
		return "", err
	}
	builtIn.Store(&dir)
	if !raceBuild {
		return dir, copyShared(root, "", dir, "turbod", "turbo-client")
	}
	flags, err := raceFlags(root, dir)
	if err != nil {
		return "", err
	}
	return dir, errors.Join(
		copyShared(root, "", dir, "turbo-client"),
		goBuild(root, dir, "CGO_ENABLED=1", append(flags, "./cmd/turbod")...),
	)
})

// OtherBuild is the version of the programs in OtherBin.
const OtherBuild = "99.0.0"

// OtherBin is like Bin, for a second build of the same source.
func OtherBin(t T) string {
	t.Helper()
	dir, err := otherBinaries()
	must(t, err)
	return dir
}

var otherBinaries = sync.OnceValues(func() (string, error) {
	root, err := envs.Root()
	if err != nil {
		return "", err
	}
	dir, err := processDir()
	if err != nil {
		return "", err
	}
	return dir, copyShared(root, OtherBuild, dir, "turbod", "turbo-client")
})

// copyShared copies programs from the checkout's own build, so that only the first package of a
// test run links them: go build leaves a program alone if it is up to date.
func copyShared(root, version, dir string, programs ...string) error {
	return copyBuild(root, "test"+version, []string{"-ldflags", "-w -E turbod_entry -X turbod/protocol.build=" + version}, dir, programs...)
}

func copyBuild(root, name string, flags []string, dir string, programs ...string) error {
	shared := filepath.Join(root, "build", name)
	if err := os.MkdirAll(shared, 0o755); err != nil {
		return err
	}
	lock, err := rundir.Lock(shared+".lock", commandLimit)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := goBuild(root, shared, "CGO_ENABLED=0", append(flags, "./cmd/...")...); err != nil {
		return err
	}
	install := exec.Command("install", append([]string{"-m", "755", "-t", dir}, programs...)...)
	install.Dir = shared
	if out, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("copy the binaries: %w\n%s", err, out)
	}
	return nil
}

// builtIn is the directory of the binaries, once this process has begun to build them.
var builtIn atomic.Pointer[string]

func goBuild(root, dir, setting string, args ...string) error {
	// Without debugging information, linking takes half the time. A later -ldflags replaces this one.
	build := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags", "-w -E turbod_entry", "-o", dir + "/"}, args...)...)
	build.Dir, build.Env = root, append(os.Environ(), setting)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, out)
	}
	return nil
}

// dependOnSources lists the product's directories. "go test" reuses an old result unless a file
// that the test process itself looked at has changed, and it cannot see what "go build" reads.
func dependOnSources(root string) {
	for _, dir := range []string{"cmd", "collection", "controller", "daemon", "link", "ops", "protocol", "reaper"} {
		_ = filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

// janitors stay reachable so that the garbage collector leaves their pipes open.
var janitors sync.Map

// processDir makes a directory that is removed when this process ends, however it ends.
func processDir() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "turbod-bin-")
	if err != nil {
		return "", err
	}
	janitor := exec.Command("/bin/sh", "-c", `trap "" INT TERM HUP; read -r _; rm -rf "$0"`, dir)
	janitors.Store(dir, janitor)
	if _, err := janitor.StdinPipe(); err != nil {
		return "", err
	}
	if err := janitor.Start(); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
