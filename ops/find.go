package ops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"turbod/ops/home"
	"turbod/protocol/rundir"
	"turbod/reaper"
)

// A Scope is where one user's daemons are looked for.
type Scope struct {
	UID  int
	Dirs []string
}

// NewScope returns the scope of the user with that name or uid, or ours if it
// is empty. setting is TURBO_RUNTIME_DIR. Without it every default counts, since
// a daemon that cron started before a login lives in another.
func NewScope(name, setting string) (Scope, error) {
	s := Scope{UID: os.Geteuid()}
	if name != "" {
		id := name
		if account, err := user.Lookup(name); err == nil {
			id = account.Uid
		}
		uid, err := strconv.Atoi(id)
		if err != nil || uid < 0 {
			return s, fmt.Errorf("there is no user %q; give a name from /etc/passwd, or a uid", name)
		}
		if uid != s.UID && s.UID != 0 {
			return s, errors.New("only root can reach another user's daemons")
		}
		s.UID = uid
	}
	if setting != "" {
		dir, err := rundir.Locate(setting)
		s.Dirs = []string{dir}
		return s, err
	}
	// Anyone can take the name in /tmp, which matters only if clients would use it.
	own, _ := rundir.Locate("")
	for _, dir := range rundir.Candidates(s.UID) {
		if dir == own || rundir.Check(dir, s.UID) == nil {
			s.Dirs = append(s.Dirs, dir)
		}
	}
	if len(s.Dirs) == 0 {
		s.Dirs = rundir.Candidates(s.UID)[:1]
	}
	return s, nil
}

// existing returns the scope's directories that exist, or an error if one is unsafe.
func (s Scope) existing() ([]string, error) {
	var dirs []string
	for _, dir := range s.Dirs {
		if err := rundir.Check(dir, s.UID); err == nil {
			dirs = append(dirs, dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return dirs, nil
}

// Find returns the scope's live daemons, by collection and age.
func (s Scope) Find() ([]Daemon, error) {
	dirs, err := s.existing()
	if err != nil {
		return nil, err
	}
	var daemons []Daemon
	for _, dir := range dirs {
		homes, err := home.Find(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, h := range homes {
			daemons = append(daemons, Daemon{h, s.UID})
		}
	}
	slices.SortFunc(daemons, compare)
	return daemons, nil
}

func compare(a, b Daemon) int {
	return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.Collection, b.Collection), a.Started.Compare(b.Started))
}

// Select returns the daemons of the named collections, or all if there is no
// name; and only the one with pid, unless that is 0. A collection has several
// while old ones drain. Daemons may come with an ErrNotFound for other names.
func (s Scope) Select(names []string, pid int) ([]Daemon, error) {
	daemons, err := s.Find()
	if err != nil {
		return nil, err
	}
	daemons = slices.DeleteFunc(daemons, func(d Daemon) bool {
		return (len(names) > 0 && !slices.Contains(names, d.Collection)) || (pid != 0 && d.Process.PID != pid)
	})
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(daemons, func(d Daemon) bool { return d.Collection == name })
	})
	what := "no daemon"
	if len(missing) > 0 {
		what += " for " + strings.Join(missing, ", ")
	}
	if pid != 0 {
		what += fmt.Sprintf(" with pid %d", pid)
	}
	if len(missing) > 0 || (pid != 0 && len(daemons) == 0) {
		err = notFound(what + " in " + strings.Join(s.Dirs, " or "))
	}
	return daemons, err
}

// FindEveryones returns the live daemons of all users. It skips what it cannot
// read or trust, so that no user can make it fail.
func FindEveryones() ([]Daemon, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root can list every user's daemons")
	}
	var dirs []string
	for _, dir := range rundir.Candidates(0) {
		matches, _ := filepath.Glob(strings.Replace(dir, "0", "[0-9]*", 1))
		dirs = append(dirs, matches...)
	}
	// A daemon with a TURBO_RUNTIME_DIR of its own is found by the record that it holds open.
	for _, p := range reaper.Processes() {
		if args := p.Args(); len(args) > 1 && args[1] == "serve" {
			files, _ := filepath.Glob(p.Path("fd/*"))
			for _, file := range files {
				target, _ := os.Readlink(file)
				dirs = append(dirs, home.RuntimeDirOf(target))
			}
		}
	}
	slices.Sort(dirs)
	var daemons []Daemon
	for _, dir := range slices.Compact(dirs) {
		if info, err := os.Lstat(dir); err == nil {
			found, _ := Scope{UID: rundir.Owner(info), Dirs: []string{dir}}.Find()
			daemons = append(daemons, found...)
		}
	}
	slices.SortFunc(daemons, compare)
	return daemons, nil
}

// UserName returns uid's name, or else its number.
func UserName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}
