package imports

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

func TestAnUnknownCompiledExtensionLoadsInEachCall(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	found, err := filepath.Glob(harness.Env(t, "new").SitePackages() + "/markupsafe/_speedups*.so")
	require.NoError(t, err)
	require.Len(t, found, 1)
	b.Write("site/_speedups.so", b.Read(found[0]))
	const loadedHere = "print(source.value == os.readlink('/proc/self'))"
	const value = "\nvalue = os.readlink('/proc/self')"
	unknown := b.importing(library, "unknown", "import _speedups"+value).running(loadedHere)
	known := b.importing(library, "known", "import markupsafe._speedups")
	for range 3 {
		assert.Equal(t, "True", b.likeStock(unknown))
		b.printed(known.running("pass"))
	}
	assert.Equal(t, 1, b.imports("known"))
	assert.Contains(t, strings.Join(b.losses(protocol.CodeImportSkipped), "\n"), "loads the compiled extension _speedups")
}

func TestAVariableSetBeforeAGuessedExtensionReachesItsNativeCode(t *testing.T) {
	t.Parallel()
	for env, set := range map[string]string{"old": "os.environ[name] = '1'", "new": "os.putenv(name, '1')"} {
		b := newBox(t)
		first := b.importing(library, "sdk", `import cryptography.x509
from cryptography.hazmat.bindings._rust import openssl
value = openssl._legacy_provider_loaded`)
		first.python = pythonOf(t, env)
		second, late := first, first
		second.name = "second"
		assert.Equal(t, "True", b.printed(first))
		b.printed(second)

		late.name, late.top = "late", ""
		late.code = "print('sdk' in sys.modules)"
		require.Equal(t, "True", b.printed(late), "a base holds the library")
		assert.Equal(t, "False True", b.likeStock(late.running("name = 'CRYPTOGRAPHY_OPENSSL_NO_LEGACY'\n"+set+`
import sdk
from cryptography.fernet import Fernet
box = Fernet(Fernet.generate_key())
print(sdk.value, box.decrypt(box.encrypt(b'a')) == b'a')`)), env)
	}
}

// SQLite reads SQLITE_TMPDIR once, in a system library that cannot be loaded again.
func TestAVariableSetBeforeAStandardExtensionReachesItsLibrary(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Write("chosen/.keep", "")
	c := call{python: harness.SystemPython, code: "import sqlite3"}
	for range 3 {
		b.printed(c)
	}
	b.WaitFor("the guess to be refused", func() bool {
		b.printed(c)
		return strings.Contains(strings.Join(b.losses(protocol.CodeImportSkipped), "\n"), "_sqlite3")
	})
	assert.Equal(t, "True", b.likeStock(c.running(`os.environ["SQLITE_TMPDIR"] = os.path.abspath("chosen")
import glob, sqlite3
db = sqlite3.connect("")
db.executescript("pragma cache_size=1; create table t as select zeroblob(1000000)")
print(any("/chosen/" in os.path.realpath(fd) for fd in glob.glob("/proc/self/fd/*")))`)))
}

func TestADateTakenThroughAnotherModuleIsEachCallsOwn(t *testing.T) {
	t.Parallel()
	for _, env := range []string{"old", "new"} {
		b := newBox(t)
		b.Write("site/clock.py", "import datetime\nclass Moment(datetime.datetime): pass\ndef stamp():\n    return Moment.now()")
		c := b.importing(library, "dated", "import clock\nvalue = clock.stamp()")
		c.python = pythonOf(t, env)
		seen := map[string]bool{}
		for range 3 {
			seen[b.printed(c)] = true
		}
		assert.Len(t, seen, 3)
		assert.Contains(t, strings.Join(b.losses(protocol.CodeImportSkipped), "\n"), "reads the clock (in dated)")
		b.likeStock(c.running("print(type(source.value), type(source.clock.datetime.datetime.now))"))
	}
}
