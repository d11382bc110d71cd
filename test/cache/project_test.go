package cache

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

//go:embed testdata/manifest.py
var manifestModule string

// manifest is a module that reports its payload's files, and the "value" that these imports give.
func manifest(imports string) string { return strings.Replace(manifestModule, "# IMPORTS", imports, 1) }

// A project is one directory in which one playbook runs again and again, as a user's does.
type project struct {
	*harness.Sandbox
	t     *testing.T
	env   harness.Environment
	cache string
}

func newProject(t *testing.T, env string) *project {
	s := harness.NewSandbox(t)
	s.Setenv("ANSIBLE_COLLECTIONS_PATH", s.Path("first")+":"+s.Path("installed"))
	s.Setenv("PYTHONPATH", s.Path("lib"))
	s.Setenv("TURBO_TTL", "10m")
	s.Setenv("TURBO_REPORT", s.Path("report.json"))
	require.NoError(t, os.MkdirAll(s.Path("lib"), 0o755))
	return &project{Sandbox: s, t: t, env: harness.Env(t, env), cache: s.Dir + "/cache"}
}

// inCollection returns the path of a file in the installed collection test.NAME.
func inCollection(name, file string) string {
	return "installed/ansible_collections/test/" + name + "/" + file
}

// play runs the book under one name every time, which is how a later run knows it.
func (p *project) play(way harness.Way, book harness.Playbook) *harness.Report {
	p.t.Helper()
	book.Env, book.Way, book.Pipelining = p.env, way, true
	cmd, results := p.PlayCommand(book)
	written, site := strings.TrimSuffix(results, ".results"), p.Path("site.yml")
	require.NoError(p.t, os.Rename(written, site))
	require.NoError(p.t, os.RemoveAll(site+".results"))
	cmd.Args[slices.Index(cmd.Args, written)] = site
	// Files this young are compared by content, and would count as changed once they are older.
	time.Sleep(60 * time.Millisecond)
	report := p.ReadReport(site+".results", p.Run(cmd))
	require.Zero(p.t, report.Exit, report.Output)
	assert.NotContains(p.t, p.Read("report.json"), protocol.CodeHookStep)
	return report
}

// A task's fork prints Python's warnings itself, and the main process prints Ansible's. So in stock
// Ansible too, only each kind has a fixed order.
var notices = []*regexp.Regexp{
	regexp.MustCompile(`(?m)^.*(WARNING|redirecting module_util).*$`),
	regexp.MustCompile(`(?m)^.*Warning.*$`),
}

// assertStock compares the results, and the warnings on the terminal.
func assertStock(t *testing.T, stock, warm *harness.Report) {
	t.Helper()
	assert.Empty(t, harness.Diff(stock, warm))
	for _, notice := range notices {
		shown := func(r *harness.Report) []string { return notice.FindAllString(r.Stderr+"\n"+r.Stdout, -1) }
		assert.Equal(t, shown(stock), shown(warm))
	}
}

// entries returns the files of one kind in the cache.
func (p *project) entries(kind string) []string {
	paths, err := filepath.Glob(p.cache + "/v1/" + kind + "/*")
	require.NoError(p.t, err)
	return paths
}

// builds identifies each kept payload that holds text. A payload that is built again has another identity.
func (p *project) builds(text string) (identities []string) {
	for _, path := range p.entries("payloads") {
		if strings.Contains(p.Read(path), text) {
			info, err := os.Stat(path)
			require.NoError(p.t, err)
			identities = append(identities, fmt.Sprint(path, info.Sys().(*syscall.Stat_t).Ino, info.ModTime()))
		}
	}
	return identities
}

// waitTask holds the play, without running a module, until a Jinja condition is true.
func waitTask(condition string) string {
	return fmt.Sprintf(`
- name: wait
  debug: {msg: waiting}
  register: waited
  until: %q
  retries: 120
  delay: 1
  vars: {volatile: [attempts]}
`, condition)
}
