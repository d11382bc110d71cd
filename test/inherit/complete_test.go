//go:build backends

package inherit

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	table "turbod/protocol/inherit"
	"turbod/test/backend"
	"turbod/test/harness"
)

// excuses has the probe's keys in which each harmless row shows.
var excuses = map[string]string{
	"process ids":       `status (Tgid|Ngid|Pid|PPid|NS\w+)|stat (4|5|6|8|22)|variable (SSH_TTY|SUDO_TTY)`,
	"foreground":        `foreground`,
	"autogroup":         `autogroup`,
	"command line":      `cmdline|comm|status Name|stat (48|49)`,
	"first environment": `environ|stat (50|51)`,
	"other descriptors": `fd|fdinfo|status FDSize`,
	"memory":            `s?maps|smaps_rollup|numa_maps|map_files|pagemap|statm|auxv|ksm_stat|oom_score|status (Vm|Rss)\w+|stat (2[346789]|30|4[5-7])`,
	"counters":          `io|sched|schedstat|stack|syscall|wchan|arch_status|status (\w+_ctxt_switches|SigQ)|stat (9|1[0-7]|39|42)`,
}

// varying are the same for no two calls, or belong to turbod's own settings.
const varying = `variable (TURBO_[A-Z_]+|SUDO_COMMAND)`

var traits = strings.Fields(`nothing umask limit niceness affinity oom ignored blocked terminal groups capabilities
	seccomp namespace loginuid cgroup keyring ioprio scheduler personality slack hugepages coredump`)

func TestEachExcuseIsAHarmlessRowOfTheTable(t *testing.T) {
	for name := range excuses {
		at := slices.IndexFunc(table.Table, func(trait table.Trait) bool { return trait.Name == name })
		require.GreaterOrEqual(t, at, 0, name)
		assert.Equal(t, table.Harmless, table.Table[at].Way, name)
		assert.NotEmpty(t, table.Table[at].How, name)
	}
}

// A stage is a sandbox with the probe, and a shell for each trait.
type stage struct {
	*harness.Sandbox
	t    *testing.T
	home string // shared with the host
}

func newStage(t *testing.T) stage {
	s := stage{Sandbox: harness.NewSandbox(t), t: t}
	s.home = s.Dir + "/shared"
	for name, place := range map[string]string{"traits.py": "filter_plugins/", "probe.py": "library/"} {
		text, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		s.Write(place+name, string(text))
		s.Write(s.home+"/"+name, string(text))
	}
	for _, name := range traits {
		s.Write(fmt.Sprintf("%s/%s/sh", s.home, name), fmt.Sprintf("#!/bin/sh\nexec %s -S %s/traits.py %s %[2]s \"$@\"\n", harness.SystemPython, s.home, name))
	}
	s.Write(s.home+"/own-cgroup", s.NewCgroup())
	t.Cleanup(func() { s.Turbod("stop", "--all") })
	return s
}

// differences plays one task for each trait, stock and then warm, and returns what no row excuses.
// The first caller's daemon is there throughout, so a trait that did not select one would show.
func (s stage) differences(book harness.Playbook, task string, traits []string) (found []string) {
	for _, name := range traits {
		book.Tasks += "- {name: " + name + ", " + strings.NewReplacer("TRAIT", name, "HOME", s.home).Replace(task) + "}\n"
	}
	book.Python = harness.SystemPython
	stock := s.Play(book)
	book.Way = harness.Run
	warm := s.Play(book)

	excused := regexp.MustCompile("^(" + strings.Join(append(slices.Collect(maps.Values(excuses)), varying), "|") + ")$")
	for _, name := range traits {
		want, got := stock.Task(name).Result["found"].(map[string]any), warm.Task(name).Result["found"].(map[string]any)
		require.Greater(s.t, len(want), 150)
		require.Contains(s.t, got["cmdline"], "boot.py", "%s ran cold", name)
		keys := maps.Clone(want)
		maps.Copy(keys, got)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if !excused.MatchString(key) && !reflect.DeepEqual(want[key], got[key]) {
				found = append(found, fmt.Sprintf("from a caller with its own %s, %s is %.200q in stock and %.200q warm", name, key, fmt.Sprint(want[key]), fmt.Sprint(got[key])))
			}
		}
	}
	return found
}

// onCores tries a route on the newest core and on the oldest, which differs only in its tasks' sessions
// and signals. The newest gets every trait on a main route, and on all under "make test-remote".
func onCores(t *testing.T, main bool, test func(t *testing.T, book harness.Playbook, traits []string)) {
	cores := map[string][]string{"new": traits, "old": {"nothing", "terminal"}}
	if !main && os.Getenv("REMOTE_FULL") == "" {
		cores["new"] = []string{"nothing", "terminal", "limit", "ignored", "keyring"}
	}
	for env, some := range cores {
		t.Run(env, func(t *testing.T) {
			t.Parallel()
			test(t, harness.Playbook{Env: harness.Env(t, env)}, some)
		})
	}
}

const localProbe = `probe: {home: "{{ 'TRAIT' | take_trait('HOME') }}"}`

func TestALocalModuleInheritsWhatAColdOneWould(t *testing.T) {
	t.Parallel()
	for route, keywords := range map[string]string{
		"plain": "", "sudo": ", become: true", "su": ", become: true, become_method: su", "async": ", async: 120, poll: 1",
	} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			onCores(t, route == "plain" || route == "sudo", func(t *testing.T, book harness.Playbook, traits []string) {
				book.Environ = []string{"ANSIBLE_BECOME_ALLOW_SAME_USER=yes"}
				assert.Empty(t, newStage(t).differences(book, localProbe+keywords, traits))
			})
		})
	}
}

func TestARemoteModuleInheritsWhatAColdOneWould(t *testing.T) {
	t.Parallel()
	for _, pipelining := range []bool{false, true} {
		for route, keywords := range map[string]string{"plain": "", "become": ", become: true, become_user: app"} {
			t.Run(fmt.Sprintf("%s/pipelining=%t", route, pipelining), func(t *testing.T) {
				t.Parallel()
				onCores(t, pipelining == (route == "become"), func(t *testing.T, book harness.Playbook, traits []string) {
					s := newStage(t)
					host := backend.Must(t, func() (*backend.Host, error) { return backend.StartHostSharing(s.home) })
					book.Pipelining, book.Inventory = pipelining, host.InventoryLine("web", "root", host.Port)
					book.Environ = []string{"TURBO_SSH=1", "ANSIBLE_REMOTE_TMP", "ANSIBLE_SSH_ARGS=-o ControlMaster=auto -o ControlPersist=10m"}
					assert.Empty(t, s.differences(book, "probe: {home: HOME}, vars: {ansible_shell_executable: HOME/TRAIT/sh}"+keywords, traits))
				})
			})
		}
	}
}

// A daemon that an operator started keeps its own I/O priority, which the table says too.
func TestAPlantedDifferenceIsCaught(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Start(s.Command(harness.Turbod(t), "serve", "--collection", "ansible.builtin", "--ttl", "10m"))
	s.WaitFor("the daemon", func() bool { return len(s.List()) == 1 })
	found := s.differences(harness.Playbook{Env: harness.Env(t, "new")}, localProbe, []string{"ioprio"})
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "ioprio is")
}
