//go:build backends

package model

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/collection"
	"turbod/test/harness"
)

// systemCalls names the lines of strace that belong to the protocol. The first match counts.
var systemCalls = []struct{ actor, name, pattern string }{
	{"client", "connect", `^connect\(.*demo\+\w+\.sock".* = 0`},
	{"client", "connect in vain", `^connect\(.*demo\+\w+\.sock".* = -1`},
	{"client", "open start lock", `^openat\(.*demo\.start"`},
	{"client", "lock start lock", `^flock\(.*demo\.start>, LOCK_EX.* = 0`},
	{"client", "close start lock", `^close\(.*demo\.start>`},
	{"client", "fork", `^clone3?\(.*CLONE_VFORK`},
	{"client", "read ready", `^read\(.*"ready\\n"`},
	{"client", "write call", `^write\(\d+<(socket|UNIX).*, "\\1\\1\\0\\0`},
	{"client", "read offer", `^read\(\d+<(socket|UNIX).*, "\\1\\3\\0\\0`},
	{"client", "write commit", `^sendmsg\(\d+<(socket|UNIX).*="\\1\\5\\0\\0`},
	{"client", "read exit", `^read\(\d+<(socket|UNIX).*, "\\1\\t\\0\\0`},

	{"daemon", "probe", `^openat\(.*demo\+\w+\.sock".*O_PATH`},
	{"daemon", "open lock", `^openat\(.*demo\+\w+\.lock"`},
	{"daemon", "lock", `^flock\(.*demo\+\w+\.lock>, LOCK_EX.* = 0`},
	// The daemon's watcher looks too, at any time, but not through the directory's descriptor.
	{"daemon", "stat lock", `^newfstatat\(.*"/proc/self/fd/\d+/acme\.demo\+\w+\.lock"`},
	{"daemon", "stat socket", `^newfstatat\(.*"/proc/self/fd/\d+/acme\.demo\+\w+\.sock"`},
	{"daemon", "unlink", `^unlink(at)?\(.*demo\+\w+\.sock"`},
	{"daemon", "bind", `^bind\(.*demo\+\w+\.sock"`},
	{"daemon", "listen", `^listen\(.*demo\+\w+\.sock"`},
	{"daemon", "write ready", `^write\(3<.*"ready\\n"`},
	{"daemon", "close start lock", `^close\(.*demo\.start>`},
	{"daemon", "close lock", `^close\(.*demo\+\w+\.lock>`},
}

// stepCalls gives the ways in which a step of the model may show. Any other step is silent.
var stepCalls = map[string][]string{
	"client finds no listener":          {"connect in vain"},
	"client opens the start lock":       {"open start lock"},
	"client takes the start lock":       {"lock start lock"},
	"client spawns a daemon":            {"fork"},
	"client reads the readiness socket": {"read ready"},
	"client connects":                   {"connect, write call", "connect, close start lock, write call"},
	"client commits":                    {"read offer, write commit"},
	"client has its result":             {"read exit"},

	"daemon finds the socket unused":                 {"probe"},
	"daemon opens the directory and the socket lock": {"open lock"},
	"daemon takes the socket lock":                   {"lock"},
	"daemon finds its lock in place":                 {"stat lock"},
	"daemon unlinks any old socket":                  {"unlink"},
	"daemon binds":                                   {"bind"},
	"daemon listens":                                 {"listen"},
	"daemon notes its socket's inode":                {"stat socket"},
	"daemon says ready, and closes the start lock":   {"write ready, close start lock"},
	"daemon checks whose the socket is":              {"stat lock, stat socket", "stat lock"},
	"daemon unlinks the socket":                      {"unlink"},
	"daemon closes the listener and the socket lock": {"close lock"},
}

// allows reports whether some run of the model has the actor make just these calls, and then
// take the step last. The actor is the first client or the first daemon.
func allows(actor string, calls []string, last string) bool {
	type place struct {
		state
		matched int
	}
	w, index := world{clients: 2, faults: 1}, map[string]int{"client": 0, "daemon": 1}[actor]
	seen, found := map[place]bool{}, false
	for todo := []place{{state: w.first()}}; len(todo) > 0 && !found; todo = todo[1:] {
		at := todo[0]
		w.moves(at.state, func(m move) {
			ways := []string{""}
			if m.actor == actor && m.index == index && stepCalls[actor+" "+m.what] != nil {
				ways = stepCalls[actor+" "+m.what]
			}
			for _, way := range ways {
				shown := strings.FieldsFunc(strings.ReplaceAll(way, ", ", ","), func(r rune) bool { return r == ',' })
				next := place{m.to, at.matched + len(shown)}
				if next.matched > len(calls) || !slices.Equal(shown, calls[at.matched:next.matched]) {
					continue
				}
				if m.actor == actor && m.index == index && m.what == last {
					found = found || next.matched == len(calls)
				} else if gone := actor == "daemon" && at.matched > 0 && m.to.daemons[index].step == absent; !gone && !seen[next] {
					seen[next], todo = true, append(todo, next)
				}
			}
		})
	}
	return found
}

func payload(t *testing.T) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	const modules = "ansible_collections/acme/demo/plugins/modules/"
	for _, name := range []string{
		"ansible/__init__", "ansible/module_utils/__init__", "ansible/module_utils/basic", "ansible_collections/__init__",
		"ansible_collections/acme/__init__", "ansible_collections/acme/demo/__init__", "ansible_collections/acme/demo/plugins/__init__",
		modules + "__init__", modules + "quit",
	} {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name + ".py"})
		require.NoError(t, err)
		if name == modules+"quit" {
			_, _ = file.Write([]byte("raise SystemExit")) // into memory
		}
	}
	require.NoError(t, w.Close())
	return collection.Wrap(strings.ReplaceAll(modules, "/", ".")+"quit", archive.Bytes(), "{}")
}

// A tracedShell makes calls under one strace, since callers under different tracers share no daemon.
type tracedShell struct {
	*harness.Sandbox
	t      *testing.T
	input  io.WriteCloser
	tracer *harness.Process
}

func startTracedShell(t *testing.T) tracedShell {
	s := harness.NewSandbox(t)
	s.Write("payload", string(payload(t)))
	cmd := s.Command("strace", "--follow-forks", "--decode-pids=comm", "--decode-fds=socket,path", "--status=successful,failed", "-o", s.Path("trace"),
		"--trace=connect,bind,listen,flock,close,read,write,sendmsg,openat,newfstatat,unlinkat,?unlink,clone,clone3", "sh", "-e")
	cmd.Env = s.Environ("TURBO_STRICT=1", "TURBO_PYTHON="+harness.SystemPython)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	return tracedShell{s, t, input, s.Start(cmd)}
}

// call returns the length that the trace had before the call, and the client's system calls.
func (s tracedShell) call(name, ttl string) (start int, calls []string) {
	s.WaitFor("the trace", func() bool { return s.Read("trace") != "" })
	start = len(s.Read("trace"))
	_, err := fmt.Fprintf(s.input, "TURBO_TTL=%s %s < payload; echo done > %s\n", ttl, harness.Client(s.t), name)
	require.NoError(s.t, err)
	s.WaitFor("the call", func() bool { return s.Read(name) != "" })
	return start, readTrace(s.Read("trace")[start:])["client"]
}

// end waits for the daemon to exit, and returns its system calls from start on.
func (s tracedShell) end(start int) []string {
	require.NoError(s.t, s.input.Close())
	out := s.tracer.Wait()
	require.Zero(s.t, out.Exit, out)
	return readTrace(s.Read("trace")[start:])["daemon"]
}

func readTrace(text string) map[string][]string {
	calls, actors := map[string][]string{}, map[string]string{"turbo-client": "client", "turbod": "daemon"}
	// strace breaks a call's line in two if it has other news to print meanwhile, such as an exit.
	text = strings.ReplaceAll(text, " <unfinished ...>\n", "")
	// And it may never end the line of a thread that dies in a call, so any call can start in mid-line.
	text = regexp.MustCompile(`\d+<[\w-]+> +\w+\(`).ReplaceAllString(text, "\n$0")
	var patterns []*regexp.Regexp
	for _, known := range systemCalls {
		patterns = append(patterns, regexp.MustCompile(known.pattern))
	}
	for _, line := range regexp.MustCompile(`(?m)^\d+<([\w-]+)> +(.*)`).FindAllStringSubmatch(text, -1) {
		actor := actors[line[1]]
		for i, known := range systemCalls {
			if known.actor == actor && patterns[i].MatchString(line[2]) {
				calls[actor] = append(calls[actor], known.name)
				break
			}
		}
	}
	return calls
}

func TestACallOnTwoLinesOfTheTraceCounts(t *testing.T) {
	t.Parallel()
	calls := readTrace(`7<turbo-client> connect(5<UNIX-STREAM:[1]>, {sun_path="acme.demo+0a.sock"}, 38 <unfinished ...>
)                = -1 ENOENT (No such file or directory)
7<turbo-client> read(9<UNIX-STREAM:[2->3]>,  <unfinished ...>
"ready\n", 4096) = 6
`)
	assert.Equal(t, []string{"connect in vain", "read ready"}, calls["client"])
}

func TestACallAfterAnUnendedLineOfTheTraceCounts(t *testing.T) {
	t.Parallel()
	calls := readTrace(`7<turbo-client> ???(9<turbod> unlinkat(AT_FDCWD</>, "/proc/self/fd/7/acme.demo+0a.sock", 0 <unfinished ...>
)                = 0
8<turbo-client> ???( <unfinished ...>
9<turbod> close(8</run/acme.demo+0a.lock>) = 0
`)
	assert.Equal(t, map[string][]string{"daemon": {"unlink", "close lock"}}, calls)
}

func TestRealProgramsTakeTheModelsSteps(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, client, daemon []string) {
		assert.True(t, allows("client", client, "has its result"), "the client: %q", client)
		assert.True(t, allows("daemon", daemon, "exits"), "the daemon: %q", daemon)
	}
	t.Run("exit at the deadline", func(t *testing.T) {
		s := startTracedShell(t)
		start, client := s.call("only", "0")
		daemon := s.end(start)
		check(t, client, daemon)

		// The check itself must notice an unlock that comes before the unlink, or a missing lock.
		slices.Reverse(daemon[len(daemon)-2:])
		assert.False(t, allows("daemon", daemon, "exits"))
		unlocked := slices.DeleteFunc(client, func(name string) bool { return name == "lock start lock" })
		assert.False(t, allows("client", unlocked, "has its result"))
	})
	for name, end := range map[string]func(s tracedShell){
		"stop":           func(s tracedShell) { s.Turbod("stop", "--all") },
		"deleted socket": func(s tracedShell) { _ = os.Remove(s.List()[0].Socket) },
	} {
		t.Run(name+", after a start over a stale socket", func(t *testing.T) {
			s := startTracedShell(t)
			s.call("killed", "10m")
			s.Daemons()[0].Signal(syscall.SIGKILL)
			s.WaitFor("the daemon's end", func() bool { return len(s.Daemons()) == 0 })

			start, starter := s.call("starter", "10m")
			_, second := s.call("second", "10m")
			assert.True(t, allows("client", second, "has its result"), "a second client: %q", second)
			end(s)
			check(t, starter, s.end(start))
		})
	}
}
