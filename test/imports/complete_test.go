//go:build backends

package imports

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/daemon/python"
	"turbod/test/harness"
)

// harmlessCalls are the system calls from which an import learns nothing that could differ for a later call.
var harmlessCalls = map[string]string{
	"brk mmap munmap mprotect mremap madvise":               "memory",
	"futex gettid rt_sigaction rt_sigprocmask sigaltstack":  "the process's own threads and signals, which the inspector compares",
	"read pread64 lseek fstat ioctl getdents64 fcntl close": "a descriptor, whose opening is checked",
	"write epoll_create1 pipe2 poll":                        "descriptors, of which the inspector lets none stay open",
	"getuid geteuid getgid getegid":                         "a daemon serves one identity",
	"prlimit64 sched_getaffinity":                           "limits and CPUs select a base",
	"sysinfo":                                               "libc's qsort asks for the size of memory",
	"getpid clock_gettime gettimeofday time":                "native code notes its process to notice a fork; Python's own reads are objections",
	"getrandom":                                             "native code seeds a hash table, or a generator that notices a fork; Python's own draws are objections",
	"getsockname getpeername":                               "a socket, whose making is checked",
}

// recordedCalls need one of these in the record: a kind of read, or the function or module of an excuse.
var recordedCalls = map[string][]string{
	"getcwd": {"directory", "multiprocessing.process", "_get_default_tempdir"},
	"uname":  {"os.uname"},
	"umask":  {"umask"},
	"socket": {"_has_ipv6"},
	"bind":   {"_has_ipv6"},
	"vfork":  {"find_library", "from_subprocess"},
	"wait4":  {"find_library", "from_subprocess"},
}

var pathCalls = strings.Fields("open openat stat lstat newfstatat statx statfs access faccessat2 readlink readlinkat mkdir rename unlink")

// harmlessPaths may be read although they are not in the record.
var harmlessPaths = map[string]string{
	`/__pycache__(/|$)`:      "bytecode, which follows its watched source",
	`^/proc/(self|\d+)(/|$)`: "every process has the same names there",
	`^/dev/null$`:            "it is always empty",
	`^/proc/(filesystems|stat|version|sys/vm/overcommit_memory)$|^/sys/(fs/selinux|kernel/mm/|devices/system/cpu)|^/selinux$`: "how the kernel was built and booted",
	`^/sys/fs/cgroup/`:      "Rust counts the CPUs that it may use, to size a pool of threads",
	`/worker/turbod_worker`: "turbod's own frames, for whoever inspects the stack",
	`(^|/)<[^/]+>$`:         "no file: Python looks for the source of generated code",
}

// loaderSearch is where the loader looks for a library in vain. The file that it does find is watched.
var loaderSearch = regexp.MustCompile(`\.so(\.[\w.]+)?$|/(glibc-hwcaps|tls|x86_64|aarch64|haswell|avx512_1)(/|$)|(/lib|\.libs)/?$`)

type record struct {
	Imported  []string
	Paths     map[string]string // each with the letters of its kinds
	Noted     []string
	Objection string
}

var traceLine = regexp.MustCompile(`^(\w+)\((?:(?:AT_FDCWD|\d+), )?(?:"([^"]*)")?`)

// unrecorded imports modules under strace, and returns the system calls that nothing accounts for.
func unrecorded(t *testing.T, b box, modules ...string) (r record, calls []string) {
	script, err := python.Install(b.Dir + "/worker")
	require.NoError(t, err)
	driver, err := filepath.Abs("testdata/trace_import.py")
	require.NoError(t, err)
	args := []string{"-o", b.Path("trace"), "-e", "signal=none", harness.Env(t, "sdks").Python, "-B", driver, filepath.Dir(script)}
	out := b.Run(b.Command("strace", append(args, modules...)...))
	require.Zero(t, out.Exit, out)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &r), out)
	for path, kinds := range r.Paths {
		if real, err := filepath.EvalSymlinks(path); err == nil && real != path {
			r.Paths[real] += kinds
		}
	}

	_, trace, began := strings.Cut(b.Read("trace"), `"/begin of imports"`)
	trace, _, ended := strings.Cut(trace, `"/end of imports"`)
	require.True(t, began && ended)
	lines := strings.Split(trace, "\n")
	for _, line := range lines[1 : len(lines)-1] {
		if match := traceLine.FindStringSubmatch(line); match == nil || !r.accountsFor(match[1], match[2], line) {
			calls = append(calls, line)
		}
	}
	return r, calls
}

func (r record) accountsFor(call, path, line string) bool {
	for names := range harmlessCalls {
		if slices.Contains(strings.Fields(names), call) {
			return true
		}
	}
	if !slices.Contains(pathCalls, call) {
		return slices.ContainsFunc(recordedCalls[call], func(name string) bool { return slices.Contains(r.Noted, name) })
	}
	if real, err := filepath.EvalSymlinks(path); path == "" || r.Paths[path] != "" || (err == nil && r.Paths[real] != "") {
		return true // without a path, it is about a descriptor
	}
	// The import system tries each kind of __init__ in a directory whose importable names are watched.
	dir := filepath.Dir(path)
	if strings.HasPrefix(filepath.Base(path), "__init__.") && strings.ContainsAny(r.Paths[dir]+r.Paths[filepath.Dir(dir)], "ms") {
		return true
	}
	if strings.Contains(line, "S_IFDIR") && strings.ContainsAny(r.Paths[dir], "ms") {
		return true
	}
	if loaderSearch.MatchString(path) && (strings.Contains(line, "ENOENT") || strings.Contains(line, "S_IFDIR")) {
		return true
	}
	for pattern := range harmlessPaths {
		if regexp.MustCompile(pattern).MatchString(path) {
			return true
		}
	}
	return false
}

func TestEverySystemCallOfAnImportIsRecordedOrHarmless(t *testing.T) {
	t.Parallel()
	for _, modules := range []string{
		"ansible.module_utils.", "kubernetes kubernetes.dynamic", "boto3", "openstack", "pyVmomi pyVim.connect",
		"azure.identity", "psycopg", "requests", "cryptography.x509 cryptography.fernet",
		"aiohttp markupsafe pydantic_core psutil yaml",
	} {
		names := strings.Fields(modules)
		t.Run(names[0], func(t *testing.T) {
			t.Parallel()
			r, calls := unrecorded(t, newBox(t), names...)
			assert.GreaterOrEqual(t, len(r.Imported), len(names))
			assert.Empty(t, r.Objection, "it must stay warm")
			assert.Empty(t, strings.Join(calls, "\n"))
		})
	}
}

func TestAPlantedSystemCallIsFoundOut(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Write("site/planted.py", `
import ctypes, os
libc = ctypes.CDLL(None)
os.path.exists("/seen by the recorder")
libc.access(b"/behind its back", 0)
libc.getpriority(0, 0)
libc.getcwd(ctypes.create_string_buffer(4096), 4096)`)
	_, calls := unrecorded(t, b, "planted")
	require.Len(t, calls, 3, strings.Join(calls, "\n"))
	for i, start := range []string{`access("/behind its back"`, "getpriority(", "getcwd("} {
		assert.True(t, strings.HasPrefix(calls[i], start), calls[i])
	}
}
