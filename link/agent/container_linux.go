package agent

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/protocol/conflict"
	"turbod/protocol/dial"
	"turbod/protocol/listen"
	"turbod/protocol/room"
	"turbod/protocol/transient"
)

// Where a container's agent has its programs.
const turbodFD, clientFD = 3, 4

// tools are how each differs from sshd, by wire.Exec's Tool.
var tools = map[string]manners{
	"podman": {inContainer: true, dropsLateOutput: true, nullStdin: true},
	"docker": {inContainer: true, dropsLateOutput: true},
	"chroot": {inContainer: true, sharesSignals: true},
}

// A container starts commands as its tool would: in the environment and directory that the agent got.
type container struct {
	login
	link transient.Link

	accountsMu sync.Mutex
	stamps     [2]stamp // of the files that the tool reads for each command
	account    string   // what they said of our user
}

// ServeContainer is Serve in a container or a chroot, under Keep. tool and shell are wire.Exec's.
func ServeContainer(in io.Reader, out io.Writer, mark, tool, shell string) error {
	room.StaySmall()
	dial.HideDescriptors()
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a lost link must not cut the ending short
	if err := room.MayGrow(); err != nil {
		_, err = fmt.Fprintf(out, "\n%s refuse %s %v\n", mark, protocol.CodeOf(err), err)
		return err
	}
	c := &container{link: transient.New(), stamps: accountStamps()}
	c.user, c.account = ownAccount()
	c.env, c.shell, c.client = os.Environ(), shell, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), clientFD)
	c.knownHome, c.accounts = c.lookUpHome(), c.stamps[0]
	var err error
	if c.dir, err = unix.Getwd(); err != nil {
		return fmt.Errorf("the working directory: %w", err)
	}
	_ = os.Chdir("/")
	lender, err := net.Listen("unix", c.link.Socket())
	if err != nil {
		return err
	}
	go lend(lender)
	return serve(in, out, mark, c, tools[tool], wire.Hello{Client: c.client, User: c.user, Link: string(c.link)}, func() {})
}

// lend gives the programs to whoever asks. Only the agent's own user could reach them through /proc.
func lend(listener net.Listener) {
	for conn := range listen.Connections(listener) {
		_, _, _ = conn.(*net.UnixConn).WriteMsgUnix([]byte{0}, unix.UnixRights(turbodFD, clientFD), nil)
		_ = conn.Close()
	}
}

func accountStamps() [2]stamp { return [2]stamp{stampOf("/etc/passwd"), stampOf("/etc/group")} }

// ownAccount returns our user's name, and the lines from which a tool takes its home and groups.
func ownAccount() (name, lines string) {
	uid, gid := strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	var names []string
	users, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(users)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == uid {
			names, lines = append(names, fields[0]), lines+line
		}
	}
	groups, _ := os.ReadFile("/etc/group")
	for line := range strings.Lines(string(groups)) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		isMember := func(member string) bool { return slices.Contains(names, member) }
		if len(fields) == 4 && (fields[2] == gid || slices.ContainsFunc(strings.Split(fields[3], ","), isMember)) {
			lines += fields[0] + ":" + fields[2] + "\n"
		}
	}
	return append(names, "")[0], lines
}

func (c *container) changed() bool {
	c.accountsMu.Lock()
	defer c.accountsMu.Unlock()
	if now := accountStamps(); now != c.stamps {
		if _, account := ownAccount(); account != c.account {
			return true
		}
		c.stamps = now
	}
	return unix.Access(c.dir+"/.", unix.X_OK) != nil
}

// holds counts the account too: stock has no process there that outlasts a command, as sshd's does.
func (c *container) holds(needs conflict.Needs) bool {
	return slices.ContainsFunc([]string{c.client, string(c.link)}, needs.Unmounts) || slices.Contains(needs.Accounts, os.Geteuid())
}

func (c *container) start(command string, s stdio, _ string, extra []*os.File) (*os.Process, error) {
	argv := []string{c.shell, "-c", command}
	if c.shell == "" { // the command is SHELL -c WORD, as Python's shlex quotes it
		shell, word, _ := strings.Cut(command, " -c ")
		if quoted, is := strings.CutPrefix(word, "'"); is {
			word = strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), `'"'"'`, "'")
		}
		argv = []string{shell, "-c", word}
	}
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, err
	}
	return os.StartProcess(program, argv, &os.ProcAttr{
		Dir: c.dir, Env: c.env, Files: append(s.theirs[:], extra...), Sys: &syscall.SysProcAttr{Setsid: true},
	})
}
