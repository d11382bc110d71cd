package backend

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"turbod/test/envs"
)

//go:embed containers.sh
var engineScript string

// Engine is a machine that runs containers and chroots: real podman with storage of its own, in new
// mount and PID namespaces. Ansible must run there too, by Enter. It needs root.
//
// Its one image has the users of a Host, and sees this machine's /usr and the test environments. A container's process 1 reaps nothing.
type Engine struct {
	*server
	readOnly, shared []string
}

// StartEngine starts one whose containers and chroots may also read and write these directories.
func StartEngine(shared ...string) (*Engine, error) {
	root, err := envs.Root()
	if err != nil {
		return nil, err
	}
	cache, err := filepath.EvalSymlinks(root + "/.cache")
	if err != nil {
		return nil, err
	}
	s, err := newServer("engine")
	if err != nil {
		return nil, err
	}
	e := &Engine{server: s, readOnly: []string{"/usr", "/var/lib/dpkg", "/var/lib/apt", cache}, shared: shared}
	s.argv = []string{"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "/bin/sh", s.path("init"), s.Dir, HostPassword}
	s.ready = func() error {
		_, err := os.Stat(s.path("docker.sock"))
		return err
	}
	return e, s.launch(func() error {
		return errors.Join(os.Chmod(s.Dir, 0o755), os.WriteFile(s.path("init"), []byte(engineScript), 0o600))
	})
}

// DockerHost is the variable with which the docker client uses podman's API.
func (e *Engine) DockerHost() string { return "DOCKER_HOST=unix://" + e.path("docker.sock") }

// Enter returns what goes before a command that must run on the engine's machine, in dir.
func (e *Engine) Enter(dir string) []string {
	return []string{"/usr/bin/nsenter", "--target", strconv.Itoa(e.InitPID()), "--mount", "--pid", "--wdns=" + dir}
}

// Shell runs a script on the engine's machine, and returns its output.
func (e *Engine) Shell(script string) (string, error) {
	argv := append(e.Enter("/"), "/bin/sh", "-ec", script)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + e.Dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return string(out), err
}

// RunCommand returns the command that starts a container, or replaces it. options are podman's.
func (e *Engine) RunCommand(name, options string) string {
	for _, dir := range e.readOnly {
		options += fmt.Sprintf(" -v %s:%[1]s:ro", dir)
	}
	for _, dir := range e.shared {
		options += fmt.Sprintf(" -v %s:%[1]s", dir)
	}
	return fmt.Sprintf("podman run -d --replace --stop-signal KILL --name %s --hostname test %s localhost/test sleep infinity", name, options)
}

// NewChroot returns the path of a copy of the image, with /proc and /dev mounted.
func (e *Engine) NewChroot() (string, error) {
	dir := e.path("chroot-" + strings.ToLower(rand.Text()[:8]))
	script := fmt.Sprintf("cp -a %s %s; cd %[2]s; mount -t proc proc proc; mount --rbind /dev dev; mount -t tmpfs tmpfs dev/shm", e.path("root"), dir)
	for _, path := range e.readOnly {
		script += fmt.Sprintf("; mkdir -p .%s; mount --bind -o ro %[1]s .%[1]s", path)
	}
	for _, path := range e.shared {
		script += fmt.Sprintf("; mkdir -p .%s; mount --bind %[1]s .%[1]s", path)
	}
	_, err := e.Shell(script)
	return dir, err
}

// Close ends every container, and removes the engine's files.
func (e *Engine) Close() {
	if pid := e.InitPID(); pid != 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
		<-e.exited
	}
	e.server.Close()
}
