package pool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestWhichVariablesALibraryMayRead(t *testing.T) {
	dir := t.TempDir()
	padding := strings.Repeat("\x01", searchChunk-3) // the first name straddles two chunks
	c := versionOf(write(t, dir+"/c.so", padding+"XDG_THREADS\x00N\x00getenv\x00"))
	rust := versionOf(write(t, dir+"/rust.so", "getenv\x00RUST_BACKTRACELIB_THREADSmore"))
	blind := versionOf(write(t, dir+"/blind.so", "XDG_THREADS\x00"))
	var objects sharedObjects
	assert.True(t, objects.mayRead(c, "XDG_THREADS"))
	assert.True(t, objects.mayRead(c, "THREADS"), "the linker merges the tails of strings")
	assert.False(t, objects.mayRead(c, "XDG"))
	assert.False(t, objects.mayRead(c, "N"))
	assert.True(t, objects.mayRead(rust, "LIB_THREADS"))
	assert.False(t, objects.mayRead(blind, "XDG_THREADS"))
	assert.True(t, objects.mayRead(versionOf(dir+"/gone.so"), "ANYTHING"))
}
