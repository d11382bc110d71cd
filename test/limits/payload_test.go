package limits

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/collection"
)

// probe notes its pid in the file "runs", and then does what its arguments say.
const probe = `
import json, os, sys, time
from ansible.module_utils import basic
with open("runs", "a") as runs:
    runs.write("%d\n" % os.getpid())
exec(json.loads(basic._ANSIBLE_ARGS).get("do", ""))
print(json.dumps({"pid": os.getpid()}))
sys.exit(0)
`

// untilTold is for probe: it waits for the file "go".
const untilTold = `while not os.path.exists('go'): time.sleep(0.01)`

var probeFiles = map[string]string{
	"ansible/__init__.py":              "",
	"ansible/module_utils/__init__.py": "",
	"ansible/module_utils/basic.py":    "",
	"ansible/modules/__init__.py":      "",
	"ansible/modules/probe.py":         probe,
}

// An addition puts more entries in a zip.
type addition func(*zip.Writer) error

func probeZip(t testing.TB, additions ...addition) []byte {
	var all []addition
	for _, name := range slices.Sorted(maps.Keys(probeFiles)) {
		all = append(all, file(name, probeFiles[name]))
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, add := range append(all, additions...) {
		require.NoError(t, add(w))
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

func wrap(archive []byte, do string) []byte {
	return collection.Wrap("ansible.modules.probe", archive, fmt.Sprintf(`{"do": %q}`, do))
}

func payload(t testing.TB, additions ...addition) []byte { return wrap(probeZip(t, additions...), "") }

func file(name, content string) addition {
	return func(w *zip.Writer) error {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = io.WriteString(entry, content)
		}
		return err
	}
}

func files(count int, content string) addition {
	return func(w *zip.Writer) error {
		for i := range count {
			if err := file(fmt.Sprintf("more/f%d.py", i), content)(w); err != nil {
				return err
			}
		}
		return nil
	}
}

// raw adds an entry whose header says whatever the test likes.
func raw(header zip.FileHeader, deflated []byte) addition {
	return func(w *zip.Writer) error {
		header.Method = zip.Deflate
		entry, err := w.CreateRaw(&header)
		if err == nil {
			_, err = entry.Write(deflated)
		}
		return err
	}
}

// zeros adds an entry that inflates to so many MiB, and claims to have stated bytes.
func zeros(mebibytes int, stated uint64) addition {
	var block bytes.Buffer
	w, _ := flate.NewWriter(&block, flate.BestSpeed) // this and the writes cannot fail
	_, _ = io.WriteString(w, strings.Repeat("\x00", 1<<20))
	_ = w.Flush()
	const lastBlock = "\x03\x00"
	deflated := append(bytes.Repeat(block.Bytes(), mebibytes), lastBlock...)
	return raw(zip.FileHeader{Name: "zeros", CompressedSize64: uint64(len(deflated)), UncompressedSize64: stated}, deflated)
}
