package cache

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestALookupsLibraryThatReadsWhatNoRecordShowsIsNotShared(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "old")
	libraries := map[string]struct{ code, reason string }{
		"foreign": {"import ctypes\nVALUE = ctypes.CDLL(None).getpid()", "uses native code"},
		"opened":  {"import _cffi_backend\nVALUE = bool(_cffi_backend.load_library(None))", "uses native code"},
		"dated":   {"import datetime\nVALUE = str(datetime.datetime.now())", "reads the clock"},
		"process": {"import os\nVALUE = os.getpid()", "reads its process id"},
	}
	p.Write("lib/safe_library.py", born)
	all := "'safe_library'"
	for name, library := range libraries {
		p.Write("lib/"+name+".py", born+library.code+"\n")
		all += ", '" + name + "'"
	}
	report := p.play(harness.Run, harness.Playbook{
		Tasks: use("first", all) + use("second", all) + reported + p.judged(1) + use("third", all) + use("fourth", all),
	})
	assertShared(t, report, "safe_library", "third", "fourth", true)
	for name, library := range libraries {
		assertShared(t, report, name, "third", "fourth", false)
		assert.Contains(t, p.Read("report.json"), "importing "+name+" "+library.reason)
	}
}

func TestALookupGetsAnExtensionThatATaskUpgraded(t *testing.T) {
	t.Parallel()
	p := newLookupProject(t, "old")
	found, err := filepath.Glob(harness.Env(t, "old").SitePackages() + "/markupsafe/_speedups*.so")
	require.NoError(t, err)
	require.Len(t, found, 1)
	code := p.Read(found[0])
	p.Write("lib/simplejson/_speedups.so", code)
	p.Write("lib/simplejson/__init__.py", "") // a name that is on the list of shared extensions
	p.Write("upgrade.so", code)
	p.Write("lib/compiled_library/__init__.py", born+`from simplejson import _speedups
def __getattr__(name):
    if name != "VALUE":
        raise AttributeError(name)
    return [line.split(None, 5)[5] for line in open("/proc/self/maps") if "simplejson" in line and " r-xp " in line]
`)
	const name = "'compiled_library'"
	report := p.play(harness.Run, harness.Playbook{Tasks: use("first", name) + use("second", name) + reported + p.judged(1) +
		use("third", name) + use("fourth", name) +
		"- command: mv " + p.Path("upgrade.so") + " " + p.Path("lib/simplejson/_speedups.so") + "\n" + use("after", name)})
	assertShared(t, report, "compiled_library", "third", "fourth", true)
	// The old code is mapped too, with "(deleted)" after its path.
	assert.Contains(t, field(report, "after", "compiled_library", "value"), p.Path("lib/simplejson/_speedups.so")+"\n")
}
