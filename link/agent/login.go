package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/link/wire"
	"turbod/protocol/settings"
)

// rcFiles are scripts that sshd itself runs for each session.
var rcFiles = []string{"~/.ssh/rc", "/etc/ssh/sshrc"}

// sessionFiles can change the environment that sshd gives, whether it admits the user, or what "~"
// stands for. What a login script does otherwise needs no watching: it runs for every command.
var sessionFiles = []string{
	"~/.ssh/environment",
	"~/.bashrc", "/etc/bash.bashrc", "/etc/bashrc",
	"~/.zshenv", "/etc/zshenv", "/etc/zsh/zshenv",
	"~/.cshrc", "~/.tcshrc", "/etc/csh.cshrc",
	"~/.config/fish/config.fish", "~/.config/fish/conf.d", "/etc/fish/config.fish",
	"/etc/nologin", "/run/nologin",
}

// rootFiles are read for each of root's sessions, and for anyone else only at the login.
var rootFiles = []string{"/etc/group", "/etc/environment", "/etc/security/group.conf", "/etc/security/pam_env.conf", "~/.pam_environment"}

// A login is how sshd starts a command on the link's connection.
type login struct {
	user   string
	shell  string
	dir    string
	client string
	env    []string
	files  map[string]stamp // what must stay as it was

	mu        sync.Mutex
	accounts  stamp
	knownHome string
}

// A stamp tells the versions of a file apart. A missing file has the zero stamp.
type stamp struct {
	inode          uint64
	size, modified int64
	mode           fs.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// findLogin asks our parent, the login shell, what it was started with.
func findLogin(client string) (*login, error) {
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	argv, _ := os.ReadFile(parent + "cmdline")
	environ, err := os.ReadFile(parent + "environ")
	if err != nil {
		return nil, fmt.Errorf("cannot read the login shell's environment: %w", err)
	}
	if !strings.HasSuffix(string(argv), "\x00-c\x00"+wire.SessionCommand+"\x00") {
		return nil, errors.New("the session was not started by a login shell")
	}
	l := &login{client: client, env: strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00"), files: map[string]stamp{}}
	l.user, l.shell = settings.Lookup(l.env, "USER"), settings.Lookup(l.env, "SHELL")
	if l.shell = cmp.Or(l.shell, "/bin/sh"); !sameFile(l.shell, parent+"exe") {
		if l.shell, err = os.Readlink(parent + "exe"); err != nil {
			return nil, fmt.Errorf("cannot tell which the login shell is: %w", err)
		}
	}
	l.dir = cmp.Or(accountHome(l.user), l.expand("~"))
	watched := slices.Concat([]string{client}, rcFiles, sessionFiles)
	if os.Getuid() == 0 {
		watched = append(watched, rootFiles...)
	}
	for _, path := range watched {
		l.files[l.expand(path)] = stampOf(l.expand(path))
	}
	l.knownHome, l.accounts = l.lookUpHome(), stampOf("/etc/passwd")
	return l, os.Chdir("/")
}

func (l *login) expand(path string) string {
	if rest, ours := strings.CutPrefix(path, "~"); ours {
		return settings.Lookup(l.env, "HOME") + rest
	}
	return path
}

func (l *login) hasRC() bool {
	return slices.ContainsFunc(rcFiles, func(path string) bool { return l.files[l.expand(path)].size > 0 })
}

func sameFile(a, b string) bool { return stampOf(a) == stampOf(b) }

// changed reports whether the link must make way for a new session.
func (l *login) changed() bool {
	for path, was := range l.files {
		if stampOf(path) != was {
			return true
		}
	}
	return unix.Access(l.client, unix.X_OK) != nil // remounted noexec
}

// home is wire.Hello's Home.
func (l *login) home() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := stampOf("/etc/passwd"); now != l.accounts {
		l.knownHome, l.accounts = l.lookUpHome(), now
	}
	return l.knownHome
}

// lookUpHome answers only if sshd, the login script and the account all agree.
func (l *login) lookUpHome() string {
	home := settings.Lookup(l.env, "HOME")
	if home != os.Getenv("HOME") || home != cmp.Or(accountHome(l.user), home) {
		return ""
	}
	return home
}

// accountHome returns "" for an account that a directory service holds.
func accountHome(user string) string {
	accounts, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(accounts)) {
		if strings.HasPrefix(line, user+":") {
			if fields := strings.Split(line, ":"); len(fields) == 7 {
				return fields[5]
			}
		}
	}
	return ""
}

func (l *login) start(command string, s stdio, term string, extra []*os.File) (*os.Process, error) {
	env := slices.Clone(l.env)
	if s.tty != "" {
		env = append(env, "SSH_TTY="+s.tty)
		if term != "" {
			env = append(env, "TERM="+term)
		}
	}
	dir := l.dir
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil { // in sshd's words
		why := err.Error()
		_, _ = fmt.Fprintf(s.theirs[2], "Could not chdir to home directory %s: %s\n", dir, strings.ToUpper(why[:1])+why[1:])
		dir = "/"
	}
	return os.StartProcess(l.shell, []string{filepath.Base(l.shell), "-c", command}, &os.ProcAttr{
		Dir: dir, Env: env, Files: append(s.theirs[:], extra...), Sys: &syscall.SysProcAttr{Setsid: true, Setctty: s.tty != ""},
	})
}
