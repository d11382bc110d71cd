package cache

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"

	"turbod/protocol/rundir"
)

// The kinds of entry that Go has a use for.
const (
	Bytecode = "bytecode" // workers write there too
	First    = "first"    // each command's first warm-up
)

// Take removes an entry that the hook has written, and returns its content. It returns nil for one
// that is missing or damaged, or that another user could have written.
func Take(dir, kind, key string) []byte {
	path := filepath.Join(dir, Format, kind, key)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o022 != 0 || rundir.Owner(info) != os.Geteuid() {
		return nil
	}
	entry, err := os.ReadFile(path)
	if os.Remove(path) != nil || err != nil || len(entry) < sha256.Size {
		return nil
	}
	content := entry[sha256.Size:]
	if sha256.Sum256(slices.Concat([]byte(key), content)) != [sha256.Size]byte(entry) {
		return nil
	}
	return content
}
