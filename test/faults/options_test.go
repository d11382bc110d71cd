//go:build backends

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func eachRelease(t *testing.T, test func(*testing.T, string)) {
	t.Parallel()
	for _, env := range []string{"old", "new"} {
		t.Run(env, func(t *testing.T) { test(t, env) })
	}
}

// compare plays a book stock and in each warm way. It must make at least so many warm calls.
func compare(t *testing.T, book harness.Playbook, calls int, prepare func(box, *harness.Playbook)) {
	play := func(b box, way harness.Way) *harness.Report {
		book := book
		book.Way = way
		prepare(b, &book)
		report := b.Play(book)
		assertOutcomes(b.t, report)
		return report
	}
	stock := play(newBox(t), harness.Stock)
	eachWay(t, func(t *testing.T, b box, way harness.Way) {
		assertSame(t, stock, play(b, way))
		assert.GreaterOrEqual(t, b.warmCalls(), calls)
	})
}

func TestAsyncAndOldStyleModules(t *testing.T) { eachRelease(t, oddModules) }

func oddModules(t *testing.T, env string) {
	t.Parallel()
	const rest = "import json, sys\nprint(json.dumps(dict(python=sys.executable, given='hello' in open(sys.argv[1]).read())))\n"
	compare(t, harness.Playbook{Env: harness.Env(t, env), Tasks: `
- old_style: {word: hello}
- want_json: {word: hello}
- probe: {code: "result.update(python=sys.executable, umask=os.umask(0))"}
  async: 120
  poll: 1
  vars: {volatile: [ansible_job_id, results_file]}
`}, 2, func(b box, _ *harness.Playbook) {
		b.Install(libraryProbe)
		b.Install(harness.Module{Name: "old_style", Source: "#!/usr/bin/python\n" + rest})
		b.Install(harness.Module{Name: "want_json", Source: "#!/usr/bin/python\n# WANT_JSON\n" + rest})
	})
}

func TestAnsibleOptionsThatChangeThePayload(t *testing.T) { eachRelease(t, payloadOptions) }

// payloadOptions keeps remote files, stores them without compression, sets the limit on open files,
// and runs with --check and --diff.
func payloadOptions(t *testing.T, env string) {
	t.Parallel()
	compare(t, harness.Playbook{
		Env:     harness.Env(t, env),
		Args:    []string{"--check", "--diff"},
		Environ: []string{"ANSIBLE_KEEP_REMOTE_FILES=1"},
		Vars:    map[string]any{"ansible_module_compression": "ZIP_STORED", "ansible_python_module_rlimit_nofile": 777},
		Tasks: `
- probe:
    code: |
      import glob, resource, zipfile
      assert module.check_mode and module._diff and module._keep_remote_files
      assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 777
      assert {file.compress_type for file in zipfile.ZipFile(_modlib_path).infolist()} == {zipfile.ZIP_STORED}
      result.update(kept=len(glob.glob(os.environ["HOME"] + "/.ansible/tmp/*/AnsiballZ_probe.py")))
  loop: [1, 2]
`,
	}, 2, func(b box, _ *harness.Playbook) { b.Install(libraryProbe) })
}
