package compare

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/compare"
	"turbod/test/harness"
)

const vaultPassword = "MARKED-vault-password"

// A project is a sandbox with a copy of testdata/project.
type project struct {
	*harness.Sandbox
	t   *testing.T
	env harness.Environment
}

func newProject(t *testing.T, env harness.Environment) project {
	s := harness.NewSandbox(t)
	require.NoError(t, os.CopyFS(s.Work, os.DirFS("testdata/project")))
	s.Setenv("PATH", env.Dir+"/bin:/usr/bin:/bin")
	s.Setenv("PYTHONWARNINGS", "ignore")
	return project{s, t, env}
}

func (p project) command(args ...string) *exec.Cmd {
	return p.Command(harness.Turbod(p.t), append([]string{"compare"}, args...)...)
}

func (p project) compare(args ...string) harness.Output { return p.Run(p.command(args...)) }

func (p project) verdict(out harness.Output) (v compare.Verdict) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(out.Stdout), &v), out)
	return v
}

// tasks writes site.yml.
func (p project) tasks(list string) {
	p.Write("site.yml", "- {hosts: localhost, gather_facts: false, tasks: ["+list+"]}\n")
}

func (p project) writeVaults() {
	out := p.Run(p.Command(p.env.Python, "-c", `
import sys, textwrap
from ansible.parsing.vault import VaultLib, VaultSecret
encrypt = lambda text: VaultLib().encrypt(text, VaultSecret(sys.argv[1].encode())).decode()
open("vault.yml", "w").write(encrypt("from_file: 'MARKED in/a \"file\"'\n"))
open("vaulted.txt", "w").write(encrypt("# A file\nKEY=MARKED-line\n"))
open("inline.yml", "w").write("inline: !vault |\n" + textwrap.indent(encrypt("MARKED-inline"), "  "))
`, vaultPassword))
	require.Zero(p.t, out.Exit, out)
}

// assertNoSecretOnDisk searches the whole sandbox, except for the files that the test put secrets in.
func (p project) assertNoSecretOnDisk(except ...string) {
	p.t.Helper()
	for _, name := range except {
		require.NoError(p.t, os.Remove(p.Path(name)))
	}
	assert.NoError(p.t, filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path) // a daemon may remove its own meanwhile
			assert.NotRegexp(p.t, `MARKED[- ]`, string(text), path)
		}
		return nil
	}))
	left, _ := filepath.Glob(p.Tmp + "/turbod-compare-*")
	assert.Empty(p.t, left)
}

func places(v compare.Verdict) (found []string) {
	for _, d := range v.Differences {
		found = append(found, d.Task+": "+d.Field)
	}
	return found
}
