// Package caller asks the kernel about the process at the other end of a
// connection: who it is, and what a module that it started would inherit.
package caller

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Caller is the state of one process.
type Caller struct {
	Identity Identity
	Limits   Limits
	Umask    int
	// Ignored lists, by number, which of HUP and INT it ignores, as under nohup.
	// A Go client cannot show us any others.
	Ignored string
	Cwd     *os.File // for fchdir only; Close closes it
}

// Identity is what a worker cannot change about itself, one value for each of traits.
type Identity []string

// traits name the parts of an Identity, and say where under /proc/PID each is.
var traits = []struct{ name, field, file, link string }{
	{name: "uid", field: "Uid"},
	{name: "gid", field: "Gid"},
	{name: "groups", field: "Groups"},
	{name: "capabilities", field: "CapInh"},
	{name: "capabilities", field: "CapPrm"},
	{name: "capabilities", field: "CapEff"},
	{name: "capabilities", field: "CapBnd"},
	{name: "capabilities", field: "CapAmb"},
	{name: "no_new_privs", field: "NoNewPrivs"},
	{name: "seccomp", field: "Seccomp"},
	{name: "seccomp", field: "Seccomp_filters"},
	{name: "security label", file: "attr/current"},
	{name: "user namespace", link: "ns/user"},
	{name: "mount namespace", link: "ns/mnt"},
	{name: "network namespace", link: "ns/net"},
	{name: "PID namespace", link: "ns/pid"},
	{name: "UTS namespace", link: "ns/uts"},
	{name: "IPC namespace", link: "ns/ipc"},
	{name: "cgroup namespace", link: "ns/cgroup"},
	{name: "time namespace", link: "ns/time"},
	{name: "root directory", link: "root"},
}

// Differences names the traits in which two identities differ.
func (id Identity) Differences(other Identity) []string {
	var names []string
	for i, trait := range traits {
		if id[i] != other[i] {
			names = append(names, trait.name)
		}
	}
	return slices.Compact(names)
}

// Groups returns the ids of the supplementary groups.
func (id Identity) Groups() []string {
	for i, trait := range traits {
		if trait.field == "Groups" {
			return strings.Fields(id[i])
		}
	}
	return nil
}

// Inspect reads process pid. cwd, if not empty, replaces its working directory.
// If the kernel hides that directory, the identity is still worth comparing, so
// an error may come with a Caller.
func Inspect(pid int, cwd string) (*Caller, error) { return InspectWith(pid, cwd, nil) }

// InspectWith is Inspect for a process that has stated its umask, in case the kernel does not.
func InspectWith(pid int, cwd string, statedUmask *int) (*Caller, error) {
	path := "/proc/" + strconv.Itoa(pid)
	dir, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	defer func() { _ = unix.Close(dir) }()
	status, err := readAt(dir, "status")
	if err != nil {
		return nil, fmt.Errorf("read %s/status: %w", path, err)
	}

	c := &Caller{Identity: make(Identity, len(traits))}
	var target [unix.PathMax]byte
	for i, trait := range traits {
		// What this kernel lacks is empty for everyone.
		switch {
		case trait.field == "CapInh":
			// From systemd 254, some of a user's processes have this one and some have not. It
			// only matters to a program whose file is marked to inherit it.
			inheritable, _ := strconv.ParseUint(field(status, trait.field), 16, 64)
			c.Identity[i] = strconv.FormatUint(inheritable&^(1<<unix.CAP_WAKE_ALARM), 16)
		case trait.field != "":
			c.Identity[i] = field(status, trait.field)
		case trait.file != "":
			text, _ := readAt(dir, trait.file)
			c.Identity[i] = string(text)
		default:
			n, _ := unix.Readlinkat(dir, trait.link, target[:])
			c.Identity[i] = string(target[:max(n, 0)])
		}
	}
	if umask, err := strconv.ParseUint(field(status, "Umask"), 8, 9); err == nil {
		c.Umask = int(umask)
	} else if statedUmask != nil {
		c.Umask = *statedUmask & 0o777
	} else {
		return c, fmt.Errorf("%s/status has no umask, and the client sent none", path)
	}
	ignored, _ := strconv.ParseUint(field(status, "SigIgn"), 16, 64)
	for _, sig := range []unix.Signal{unix.SIGHUP, unix.SIGINT} {
		if ignored&(1<<(sig-1)) != 0 {
			c.Ignored += strconv.Itoa(int(sig)) + " "
		}
	}
	if c.Limits, err = limitsOf(pid); err != nil {
		return c, err
	}
	if cwd == "" {
		cwd = path + "/cwd"
	}
	c.Cwd, err = os.OpenFile(cwd, unix.O_PATH|unix.O_DIRECTORY, 0)
	return c, err
}

// Close releases what Inspect opened.
func (c *Caller) Close() {
	if c != nil && c.Cwd != nil {
		_ = c.Cwd.Close()
	}
}

func readAt(dir int, name string) ([]byte, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	for text := make([]byte, 0, 2048); ; text = slices.Grow(text, len(text)) {
		n, err := unix.Read(fd, text[len(text):cap(text)])
		if err != nil {
			return nil, err
		}
		if text = text[:len(text)+n]; len(text) < cap(text) {
			return text, nil
		}
	}
}

func field(status []byte, name string) string {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.TrimSpace(value))
}
