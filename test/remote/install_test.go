//go:build backends

package remote

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/test/harness"
)

const removeFiles = `rm -rf /var/tmp/turbod-agent-$(id -u) /tmp/turbod-agent-$(id -u) ~/.turbod-agent`

var onePing = harness.Playbook{Pipelining: true, Tasks: "- {name: ping, ping: }"}

func (s *site) agentFiles() []string {
	return strings.Fields(s.shell(`find /var/tmp /tmp /home -xdev -path '*turbod-agent*' -type f 2>/dev/null | sort`))
}

func TestTheAgentIsUploadedOnceAndReplacedIfLost(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell(`d=/var/tmp/turbod-agent-$(id -u deploy); install -d -o deploy $d $d/old $d/upload.1; touch -d '30 days ago' $d/*`)

	// A cut upload leaves nothing, and two controllers at once agree.
	s.shell(`printf '#!/bin/sh\nhead -c 1000000 | /bin/gzip "$@"\n' >/tmp/gzip
		chmod +x /tmp/gzip; echo 'PATH=/tmp:$PATH' >/home/deploy/.bashrc`)
	lenient := onePing
	lenient.Environ = []string{"TURBO_STRICT=0"}
	s.succeed(lenient)
	assert.Contains(t, s.report().Hosts["web"].Reason, "unexpected end of file")
	assert.Empty(t, s.agentFiles())
	s.shell("rm /home/deploy/.bashrc")
	_, first := s.start(onePing)
	_, second := s.start(onePing)
	assert.Equal(t, []int{0, 0}, []int{first().Exit, second().Exit})

	files := s.agentFiles()
	require.Len(t, files, 2)
	assert.True(t, s.Read(harness.Turbod(t)) == s.Read(s.host.Path(files[1])), "the agent is turbod itself")
	assert.Equal(t, filepath.Base(filepath.Dir(files[0])), s.shell("ls /var/tmp/turbod-agent-*"), "old builds are pruned")
	assert.Equal(t, "755 deploy", s.shell("find /var/tmp/turbod-agent-* -printf '%m %u\n' | sort -u"))

	before := s.proxy.Traffic().Sent
	s.succeed(onePing)
	assert.Less(t, s.proxy.Traffic().Sent-before, int64(400<<10), "a later run sends the module alone")

	// What a crash has cut short is replaced, and so is what a task removes.
	s.shell("rm " + files[1] + "; install -o deploy /dev/null " + files[1])
	s.succeed(harness.Playbook{Tasks: "- ping:\n- shell: " + removeFiles + "\n- ping:"})
	s.assertWarm(3)
}

func TestAHostWithNoPlaceForTheAgentStaysStock(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.shell(`
		mount -t tmpfs -o noexec,uid=$(id -u deploy),mode=755 tmpfs /home/deploy
		install -d -o app /var/tmp/turbod-agent-$(id -u deploy)
		install -d -o guarded -m 777 /var/tmp/turbod-agent-$(id -u guarded)
		chmod 700 /home/guarded; echo 'guarded ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/z`)
	book := harness.Playbook{
		Inventory: s.line("nowhere", "deploy") + s.line("at_home", "guarded"), Environ: []string{"TURBO_STRICT=0"},
		Tasks: "- {name: ping, ping: }\n- {name: unprivileged, command: id -un, become: true, become_user: app}",
	}
	assert.Empty(t, s.succeed(book).Failed())
	r := s.report()
	assert.Equal(t, protocol.CodeAgentInstall, r.Hosts["nowhere"].Code)
	assert.Regexp(t, `/tmp is a mount point; /var/tmp/\S+ is not this user's alone; /home/deploy/\S+ is mounted noexec`, r.Hosts["nowhere"].Reason)
	assert.Equal(t, "link", r.Hosts["at_home"].Route)
	assert.Equal(t, []int{1, 3}, []int{r.CallsWarm, r.CallsCold}, "%+v", r.Cold)
	for _, file := range s.agentFiles() {
		assert.Contains(t, file, "/home/guarded/.turbod-agent/")
	}

	book.Environ, book.Args = nil, []string{"--limit", "nowhere"}
	assert.Regexp(t, "TURBO_STRICT is set.*noexec", s.play(book).Task("ping").Result["msg"])
}

// pose makes one user's uname tell of another machine.
func (s *site) pose(user, platform string) {
	s.shell(fmt.Sprintf(`useradd -m -s /bin/bash %[1]s; cd /home/%[1]s
		printf '#!/bin/sh\n[ "$1" = -sm ] || exec /bin/uname "$@"\necho >>~/asked; echo %s\n' >uname
		chmod +x uname; echo 'PATH=~:$PATH' >.bashrc`, user, platform))
}

func TestHostsThatCannotBeServedStayStockAndAreAskedOnce(t *testing.T) {
	t.Parallel()
	old, err := filepath.EvalSymlinks(harness.Env(t, "py3.7").Python)
	require.NoError(t, err)
	s, played := asStock(t, func(s *site) *harness.Report {
		s.pose("bsd", "FreeBSD amd64")
		s.pose("riscv", "Linux riscv64")
		s.shell(`useradd -m forced; printf '#!/bin/sh\ntimeout 1 cat >/dev/null; echo "%% Invalid input"\n' >/etc/cli; chmod +x /etc/cli; useradd -m -s /etc/cli device
			site=/home/app/.local/lib/python3.7/site-packages; mkdir -p $site; echo 'print(file=open("/home/app/started", "a"), flush=True)' >$site/usercustomize.py`)
		s.configureSSHD("Match User forced\nForceCommand eval \"$SSH_ORIGINAL_COMMAND\"")
		return s.play(harness.Playbook{
			Env: harness.Env(t, "old"), Pipelining: true, Environ: []string{"TURBO_STRICT=0"},
			Inventory: s.line("bsd", "bsd") + s.line("riscv", "riscv") + s.line("forced", "forced") + s.line("device", "device") +
				s.line("old_python", "app", "ansible_python_interpreter="+old) +
				s.line("no_python", "deploy", "ansible_python_interpreter=/home/deploy/python3") +
				s.line("windows", "device", "ansible_shell_type=powershell"),
			Tasks: `
- {name: first, ping: , ignore_errors: true, when: inventory_hostname != 'windows'}
- {name: raw, raw: ln -s /usr/bin/python3 python3, when: "inventory_hostname in ['no_python', 'device']"}
- {name: later, ping: , loop: [1, 2, 3], ignore_errors: true, when: inventory_hostname != 'windows'}
- {name: windows, ansible.windows.win_ping: , ignore_errors: true, when: inventory_hostname == 'windows'}
`})
	})
	assert.Equal(t, "failed", statuses(played.All("first"))["no_python"])
	assert.Equal(t, "ok", statuses(played.All("later"))["no_python"])
	r := s.report()
	for host, reason := range map[string]string{
		"bsd": "FreeBSD amd64", "riscv": "Linux riscv64", "forced": "forces a command", "device": "POSIX shell", "windows": "Windows",
	} {
		assert.Equal(t, "stock", r.Hosts[host].Route, host)
		assert.Contains(t, r.Hosts[host].Reason, reason)
	}
	assert.Equal(t, 3, r.CallsWarm, "the host whose Python came late")
	assert.Contains(t, r.Hosts["old_python"].Reason, "3.8", "%+v", r.Cold)
	assert.Equal(t, "\n", s.Read(s.host.Path("/home/bsd/asked")))
	assert.InDelta(t, 4+1, len(s.Read(s.host.Path("/home/app/started"))), 1, "starts of the old Python, for four calls")
}

// The other architecture is imitated: its host poses, and its programs are really this machine's.
func TestAHostOfTheOtherArchitectureGetsItsOwnAgent(t *testing.T) {
	t.Parallel()
	other, machine := "arm64", "aarch64"
	if runtime.GOARCH == other {
		other, machine = "amd64", "x86_64"
	}
	s := newSite(t, true)
	s.pose("foreign", "Linux "+machine)
	play := func() *harness.Report {
		cmd, results := s.command(harness.Playbook{Inventory: s.line("web", "foreign"), Pipelining: true, Tasks: onePing.Tasks})
		cmd.Path = s.Path("prefix/bin/turbod")
		return s.ReadReport(results, s.Run(cmd))
	}
	require.NoError(t, os.MkdirAll(s.Path("prefix/bin"), 0o755))
	require.Zero(t, s.Run(s.Command("cp", harness.Turbod(t), harness.Client(t), "prefix/bin")).Exit)
	assert.Contains(t, play().Task("ping").Result["msg"], "has no agent for "+other)

	for _, program := range []string{harness.Turbod(t), harness.Client(t)} {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write([]byte(s.Read(program) + other))
		require.NoError(t, w.Close())
		s.Write("prefix/share/turbod/agents/linux-"+other+"/"+filepath.Base(program)+".gz", packed.String())
	}
	assert.Equal(t, "ok", play().Task("ping").Status)
	s.assertWarm(1)
	assert.Equal(t, other, s.shell("tail -c 5 "+s.agentFiles()[0]))
}

// badAgent greets, waits for a module, and then misbehaves. It answers the requests without data
// that may come first, such as a standby's: a bad answer to one of those would fail no task.
const badAgent = `import itertools, struct, sys

def send(name):
    sys.stdout.buffer.write(open(name, "rb").read())
    sys.stdout.buffer.flush()

send("hello")
for request in itertools.count(1):
    body, data = struct.unpack(">2xII", sys.stdin.buffer.read(10))
    sys.stdin.buffer.read(body + data)
    if data:
        break
    send("result%d" % request)
send("answer")
sys.stdin.buffer.read()
`

func TestABadAgentFailsOnlyItsOwnHost(t *testing.T) {
	t.Parallel()
	frame := func(kind protocol.Kind, body any) string {
		var stream bytes.Buffer
		require.NoError(t, protocol.NewConn(&stream).Write(kind, body, nil))
		return stream.String()
	}
	answers := map[string]string{
		"garbage": strings.Repeat("garbage", 100),
		"huge":    "\x01" + string(rune(wire.KindOutput)) + "\x7f\xff\xff\xff\x7f\xff\xff\xff",
		"stray":   frame(wire.KindResult, wire.Result{ID: 99}),
		"silent":  "",
	}
	s := newSite(t, true)
	s.succeed(onePing)
	genuine := filepath.Dir(s.agentFiles()[0])
	book := harness.Playbook{
		Inventory: s.line("good", "deploy"), Pipelining: true, Environ: []string{"TURBO_STRICT=0"},
		Tasks: "- {name: first, ping: , ignore_unreachable: true}\n- {name: second, ping: , when: inventory_hostname != 'silent'}",
	}
	for user, answer := range answers {
		base := "/var/tmp/turbod-agent-" + s.shell("useradd -m "+user+"; id -u "+user)
		dir := base + "/" + filepath.Base(genuine)
		s.Write(s.host.Path(dir+"/hello"), frame(wire.KindHello, wire.Hello{Client: "/bin/false"}))
		s.Write(s.host.Path(dir+"/answer"), answer)
		for id := uint64(1); id < 10; id++ {
			s.Write(s.host.Path(fmt.Sprint(dir, "/result", id)), frame(wire.KindResult, wire.Result{ID: id}))
		}
		s.Write(s.host.Path(dir+"/bad_agent.py"), badAgent)
		s.Write(s.host.Path(dir+"/turbod"), "#!/bin/sh\ncd "+dir+`; echo "$2 hello"; exec `+harness.SystemPython+" bad_agent.py\n")
		// The stand-in must have the real agent's size, or it would be replaced.
		s.shell(fmt.Sprintf("cp %s/turbo-client %s; truncate -r %[1]s/turbod %[2]s/turbod; chown -R %s %s", genuine, dir, user, base))
		book.Inventory += s.line(user, user)
	}
	played := s.play(book)
	assert.Equal(t, map[string]string{
		"good": "ok", "garbage": "unreachable", "huge": "unreachable", "stray": "unreachable", "silent": "unreachable",
	}, statuses(played.All("first")))
	assert.Equal(t, map[string]string{"good": "ok", "garbage": "ok", "huge": "ok", "stray": "ok", "silent": "skipped"}, statuses(played.All("second")))
	r := s.report()
	assert.Equal(t, 2, r.CallsWarm)
	for _, host := range []string{"garbage", "huge", "stray"} {
		assert.Equal(t, protocol.CodeAgentBroken, r.Hosts[host].Code, host)
	}
	s.awaitNoLinks()
}
