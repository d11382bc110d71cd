package eventlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUserTextStaysOnItsLine(t *testing.T) {
	assert.Equal(t, "a\ufffd\ufffd[2Jb\ufffd\ufffd é", Printable("a\n\x1b[2Jb\u202e\xff é"))
}

func TestTheLogIsCapped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	AppendIfExists(path, ExitOf(1, ""))
	assert.NoFileExists(t, path)
	for range 3 * MaxSize / maxText {
		Append(path, ExitOf(1, strings.Repeat("x", 5*maxText)))
	}
	for _, name := range []string{path, path + OldSuffix} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Less(t, info.Size(), int64(MaxSize+2*maxText))
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
}
