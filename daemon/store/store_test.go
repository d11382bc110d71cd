package store

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol/ansiballz"
)

// zipOf takes names and contents in turn.
func zipOf(t testing.TB, modified time.Time, files ...string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for i := 0; i < len(files); i += 2 {
		f, err := w.CreateHeader(&zip.FileHeader{Name: files[i], Method: zip.Deflate, Modified: modified})
		require.NoError(t, err)
		_, err = f.Write([]byte(files[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return buf.Bytes()
}

func put(t *testing.T, s *Store, zip []byte) *Code {
	code, err := s.Put(&ansiballz.Payload{FQN: "a.m", Zip: base64.StdEncoding.AppendEncode(nil, zip)})
	require.NoError(t, err)
	return code
}

func TestCodeIsNamesAndContents(t *testing.T) {
	s, err := New(t.TempDir())
	require.NoError(t, err)
	now := time.Now()
	code := put(t, s, zipOf(t, now, "a.py", "1", "b.py", "2"))
	assert.Same(t, code, put(t, s, zipOf(t, now.Add(time.Hour), "b.py", "2", "a.py", "1")))
	assert.NotEqual(t, code.ID, put(t, s, zipOf(t, now, "a.py", "12", "b.py", "")).ID)
	assert.NotEqual(t, code.ID, put(t, s, zipOf(t, now, "a.py", "1", "c.py", "2")).ID)

	require.NoError(t, os.Remove(code.Path))
	assert.FileExists(t, put(t, s, zipOf(t, now, "a.py", "1", "b.py", "2")).Path)
}

func TestEvictionSparesCodeInUse(t *testing.T) {
	s, err := New(t.TempDir())
	require.NoError(t, err)
	inUse, idle := put(t, s, zipOf(t, time.Time{}, "a.py", "in use")), put(t, s, zipOf(t, time.Time{}, "a.py", "idle"))
	s.Release(idle)
	for i := range maxCodes {
		s.Release(put(t, s, zipOf(t, time.Time{}, "a.py", strconv.Itoa(i))))
	}
	assert.FileExists(t, inUse.Path)
	assert.NoFileExists(t, idle.Path)
	left, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	assert.Len(t, left, maxCodes)
}

func TestSurvey(t *testing.T) {
	c, err := new(surveys).read("m", zipOf(t, time.Time{}, "m.py", "import a.b\ntry:\n    from c import d\nx = os.environ['A'] == 'b'\n"))
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"a": true, "c": true}, c.Imports)
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	for _, files := range [][]string{{"../a.py", ""}, {"/a.py", ""}, {"a.py", "1", "a.py", "2"}} {
		_, err := new(surveys).read("m", zipOf(t, time.Time{}, files...))
		assert.ErrorContains(t, err, "unsafe or repeated")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(zipOf(f, time.Time{}, "a/b.py", "import os\nfrom x import y\n", "c", "d"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := new(surveys).read("m", data); err == nil {
			require.Regexp(t, "^[0-9a-f]{32}$", c.ID)
		}
	})
}
