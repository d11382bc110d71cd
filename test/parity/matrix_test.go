//go:build matrix

package parity

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

const (
	newestCore  = "core-2.22"
	wholeMatrix = "core-2.13 core-2.14 core-2.15 core-2.16 core-2.17 core-2.18 core-2.19 core-2.20 " +
		"core-2.21 " + newestCore + " py3.8 py-newest"
)

// controllers has, for each worker interpreter, an Ansible that supports it as a target.
// An entry such as "core-2.13+py3.8" chooses both.
var controllers = map[string]string{"py3.8": "old", "py-newest": "new"}

func TestMatrix(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(os.Getenv("MATRIX")), wholeMatrix)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			core, python, _ := strings.Cut(name, "+")
			if controllers[name] != "" {
				core, python = controllers[name], name
			}
			s := defaultSuite(t, harness.Env(t, core))
			if python != "" {
				s.python = harness.Env(t, python).Python
			}
			stock := s.compare(t)
			assertBreadth(t, stock)
			if name == newestCore {
				t.Run("the cache empty, full and off", func(t *testing.T) { s.compareCaches(t, stock) })
			}
		})
	}
}

func TestMatrixUnsupportedPythonGoesCold(t *testing.T) {
	t.Parallel()
	book := harness.Playbook{Env: harness.Env(t, "old"), Python: harness.Env(t, "py3.7").Python, Tasks: `
- name: version
  setup: {gather_subset: "!all,!min,python"}
- name: once
  shell: echo ran >> {{ data }}/log
`}
	stock := harness.NewSandbox(t).Play(book)
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			s, book := harness.NewSandbox(t), book
			book.Way, book.Environ = way, []string{"TURBO_STRICT"}
			assert.Empty(t, harness.Diff(stock, s.Play(book)))
			for _, daemon := range s.List() {
				assert.Zero(t, daemon.Calls)
			}

			book.Environ, book.MayFail = nil, true
			strict := s.Play(book).Task("version")
			assert.Equal(t, "failed", strict.Status)
			assert.Contains(t, strict.Result["msg"], "3.8", "TURBO_STRICT should give the reason")
		})
	}
}

// defaultSuite runs every default group.
func defaultSuite(t *testing.T, env harness.Environment) suite {
	moto := backend.Must(t, backend.StartMoto)
	vcenter := backend.Must(t, backend.StartVCenter)
	s := webSuite(t, env)
	s.environ = slices.Concat(moto.Environ(), vcenter.Environ())
	s.prepare = func(t *testing.T, _ *harness.Sandbox) { require.NoError(t, moto.Reset()) }
	return s
}

// assertBreadth keeps the default groups from shrinking unnoticed.
func assertBreadth(t *testing.T, stock *harness.Report) {
	builtin, others := map[string]bool{}, map[string]bool{}
	for _, task := range stock.Tasks {
		if !ranModule(task) {
			continue
		}
		if strings.HasPrefix(task.Action, "ansible.builtin.") {
			builtin[task.Action] = true
		} else if strings.Count(task.Action, ".") >= 2 && !strings.HasPrefix(task.Action, "ansible.legacy.") {
			others[task.Action] = true
		}
	}
	t.Logf("%d tasks, %d builtin modules, %d from collections", len(stock.Tasks), len(builtin), len(others))
	assert.GreaterOrEqual(t, len(builtin), 40, "builtin modules")
	assert.GreaterOrEqual(t, len(others), 20, "modules from collections")
}
