package sessions

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/collection"
	"turbod/daemon/python"
	"turbod/test/harness"
)

func TestResidentExample(t *testing.T) {
	t.Parallel()
	s := patient(t)
	require.NoError(t, os.CopyFS(s.Work, os.DirFS(filepath.Join(harness.Root(t), "examples/resident"))))
	report := s.Play(harness.Playbook{Env: harness.Env(t, "new"), Way: harness.Run, Plays: s.Read("site.yml")})
	assert.Equal(t, "[[1 2 3]]", column(report, "Show how often the connection had been used", "msg"))
}

// A counter is a resident module that prints how many calls its worker has served.
// It needs no Ansible, so that a thousand calls are cheap.
type counter struct {
	*harness.Sandbox
	t *testing.T
}

func newCounter(t *testing.T) counter {
	t.Parallel()
	s := patient(t)
	for name, value := range map[string]string{"TURBO_MODE": "resident", "TURBO_STRICT": "1", "TURBO_PYTHON": harness.Env(t, "old").Python} {
		s.Setenv(name, value)
	}
	return counter{s, t}
}

// call runs statement in the module, and returns the count.
func (c counter) call(statement string, environ ...string) string {
	c.t.Helper()
	archive := zipOf(c.t, map[string]string{
		"ansible/__init__.py": "", "ansible/module_utils/__init__.py": "", "ansible/module_utils/basic.py": "",
		"ansible/modules/__init__.py": "",
		"ansible/module_utils/kept.py": `
import atexit
calls = []
def at_end(*hook): atexit.register(*hook)`,
		"ansible/modules/counter.py": `
import atexit, json, os, sys
from ansible.module_utils import basic, kept
kept.calls.append(None)
exec(json.loads(basic._ANSIBLE_ARGS))
print(len(kept.calls), end="")
sys.exit(0)`,
	})
	cmd := c.Command(harness.Client(c.t))
	cmd.Env = c.Environ(environ...)
	cmd.Stdin = bytes.NewReader(collection.Wrap("ansible.modules.counter", archive, fmt.Sprintf("%q", statement)))
	out := c.Run(cmd)
	require.Zero(c.t, out.Exit, out.String())
	return out.Stdout
}

func zipOf(t *testing.T, files map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = file.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return data.Bytes()
}

func (c counter) log() string { return c.Turbod("logs", "ansible.builtin").Stdout }

func TestResidentRetiresOnAge(t *testing.T) {
	c := newCounter(t)
	assert.Equal(t, "1", c.call(""))
	assert.Equal(t, "2", c.call(""))
	assert.Equal(t, "1", c.call("", "TURBO_SESSION_MAX_AGE=0.001"), "too old for this call")

	c.call("", "TURBO_SESSION_MAX_AGE=1")
	c.WaitFor("the idle worker to retire", func() bool { return len(residents(t, c.Sandbox)) == 0 })
	assert.Contains(t, c.log(), "it reached TURBO_SESSION_MAX_AGE (1s)")
}

func TestResidentRetiresOnMemoryGrowth(t *testing.T) {
	c := newCounter(t)
	assert.Equal(t, "1", c.call(""))
	assert.Equal(t, "2", c.call("kept.small = b'x' * (20 << 20)"))
	assert.Equal(t, "3", c.call("kept.large = b'x' * (260 << 20)"))
	assert.Equal(t, "1", c.call(""))
	assert.Contains(t, c.log(), "it grew by more than 256 MiB")
}

func TestModulesExitHooksRunAfterTheCallAndHelpersAtTheEnd(t *testing.T) {
	c := newCounter(t)
	c.call(fmt.Sprintf("atexit.register(os.mkdir, '%s'); kept.at_end(os.mkdir, '%s')", c.Path("call"), c.Path("worker")))
	assert.Equal(t, "2", c.call(""))
	assert.DirExists(t, c.Path("call"))
	assert.NoDirExists(t, c.Path("worker"))
	c.Turbod("reload", "--all")
	c.WaitFor("the helper's hook", func() bool {
		_, err := os.Stat(c.Path("worker"))
		return err == nil
	})
}

func TestHooksThatEveryCallLeavesDoNotPileUp(t *testing.T) {
	c := newCounter(t)
	var counts []string
	for range 9 {
		counts = append(counts, c.call(fmt.Sprintf("kept.at_end(lambda: open('%s', 'a').write('.'))", c.Path("logouts"))))
	}
	assert.Equal(t, []string{"1", "2", "3", "4", "1", "2", "3", "4", "1"}, counts)
	c.WaitFor("the hooks of two workers", func() bool {
		text, _ := os.ReadFile(c.Path("logouts"))
		return len(text) == 8
	})
	assert.Contains(t, c.log(), "call after call left an exit hook")
}

func TestWorkerPackagesUnitTests(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	_, err := python.Install(s.Path("installed"))
	require.NoError(t, err)
	cmd := s.Command(harness.Env(t, "new").Python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", filepath.Join(harness.Root(t), "daemon/python/tests"))
	cmd.Env = s.Environ("PYTHONPATH="+s.Path("installed"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	out := s.Run(cmd)
	assert.Zero(t, out.Exit, out.String())
}
