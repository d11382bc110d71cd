//go:build backends

package faults

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

// nobodysDirectory makes a private directory for the user "nobody", and returns it with their uid.
func (b box) nobodysDirectory() (dir string, uid int) {
	require.Zero(b.t, os.Getuid(), "this test must run as root")
	nobody, err := user.Lookup("nobody")
	require.NoError(b.t, err)
	require.NoDirExists(b.t, nobody.HomeDir)
	uid, err = strconv.Atoi(nobody.Uid)
	require.NoError(b.t, err)
	dir = b.Dir + "/nobody"
	require.NoError(b.t, os.Mkdir(dir, 0o700))
	require.NoError(b.t, os.Chown(dir, uid, -1))
	return dir, uid
}

func TestBecomeUserGetsItsOwnDaemonOrRunsCold(t *testing.T) {
	t.Parallel()
	book := harness.Playbook{Env: harness.Env(t, "new"), Python: harness.SystemPython, Pipelining: true, Tasks: `
- command: id
- become: true
  become_user: nobody
  environment: "{{ turbo_settings | combine({'TURBO_RUNTIME_DIR': sandbox + '/nobody'}) }}"
  block:
    - name: no home
      shell: id; echo $HOME
    - name: the caller's home
      shell: id; echo $HOME
      become_flags: -n --preserve-env=HOME
    - name: the caller's home and runtime directory
      shell: id; echo $HOME
      become_flags: -n --preserve-env=HOME
      environment: {TURBO_RUNTIME_DIR: "{{ sandbox }}/run", TURBO_STRICT: "no"}
`}
	b := newBox(t)
	b.nobodysDirectory()
	stock := b.Play(book)
	assert.Regexp(t, "nobody.*\n"+b.Home+"$", stock.Task("the caller's home").Result["stdout"])
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		dir, uid := b.nobodysDirectory()
		book := book
		book.Way = way
		assertSame(t, stock, b.Play(book))
		theirs := b.Run(b.Command("sudo", "-u", "nobody", "env", "TURBO_RUNTIME_DIR="+dir, harness.Turbod(t), "list", "--json"))
		assert.Regexp(t, fmt.Sprintf(`(?s)"uid": ?%d,.*"calls": ?2,`, uid), theirs.Stdout)
		assert.Equal(t, 1, b.daemon().Calls)
	})
}

func TestAnotherUsersRuntimeDirectory(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	dir, uid := b.nobodysDirectory()
	b.refusesDirectory(dir, fmt.Sprintf("belongs to uid %d", uid))
}

// Each of two callers runs warm, as itself, whichever comes first.
func TestCallerWithOtherGroupsOrNamespaces(t *testing.T) {
	t.Parallel()
	for trait, c := range map[string]struct{ via, look string }{
		"groups":            {"setpriv --groups 4242", "os.getgroups()"},
		"gid":               {"setpriv --regid 4242 --keep-groups", "os.getgid()"},
		"capabilities":      {"setpriv --bounding-set -chown", `[line for line in open("/proc/self/status") if "CapBnd" in line]`},
		"mount namespace":   {"unshare --mount", `os.readlink("/proc/self/ns/mnt")`},
		"network namespace": {"unshare --net", `os.readlink("/proc/self/ns/net")`},
		"UTS namespace":     {"unshare --uts", `os.readlink("/proc/self/ns/uts")`},
		"PID namespace":     {"unshare --pid --fork --mount-proc", `os.readlink("/proc/self/ns/pid")`},
	} {
		t.Run(trait, func(t *testing.T) {
			t.Parallel()
			plain := script{code: "print(" + c.look + ")"}
			changed := script{code: plain.code, via: strings.Fields(c.via)}
			b := newBox(t)
			ours := b.printed(plain)
			assert.NotEqual(t, ours, b.printed(changed))
			assert.Len(t, b.Events(protocol.EventStart), 2)

			b = newBox(t)
			assert.NotEqual(t, ours, b.printed(changed))
			assert.Equal(t, ours, b.printed(plain))
		})
	}
}

func TestAptRespawnsAndRereadsItsConfiguration(t *testing.T) {
	t.Parallel()
	for _, c := range []cell{{"new", true}, {"old", false}} {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			env := harness.Env(t, c.env)
			book := harness.Playbook{Env: env, Pipelining: c.pipelining, Tasks: testdata(t, "apt.yml")}
			compare(t, book, 5, func(b box, book *harness.Playbook) {
				b.Install(libraryProbe)
				b.writeAptState()
				book.Vars = map[string]any{"other_python": harness.SystemPython}
				if book.Way != harness.Interpreter {
					book.Vars["ansible_python_interpreter"] = "{{ task_python | default('" + env.Python + "') }}"
				}
			})
		})
	}
}

func (b box) writeAptState() {
	for _, name := range []string{"first", "second"} {
		b.Write("apt/"+name, "Package: "+name+"\nStatus: install ok installed\nVersion: 1\nArchitecture: all\nDescription: none\n")
	}
	b.Write("apt/lists/partial/.keep", "")
	b.Write("apt/archives/partial/.keep", "")
	b.Write("apt.conf", fmt.Sprintf(`Dir::State "%[1]s"; Dir::State::status "%[1]s/first"; Dir::Cache "%[1]s";
Dir::Etc::sourcelist "/dev/null"; Dir::Etc::sourceparts "/dev/null";
`, b.Path("apt")))
}
