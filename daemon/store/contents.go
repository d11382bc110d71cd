package store

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
)

// Limits on one payload. The largest real ones have some 150 files and 3 MiB.
const (
	MaxFiles    = 10_000
	MaxUnzipped = 128 << 20
)

// unzipping bounds the memory of all concurrent reads to twice that of the largest.
var unzipping = semaphore.NewWeighted(2 * MaxUnzipped)

// Contents is what the daemon needs to know of a payload's files.
type Contents struct {
	ID string
	// Imports holds the top-level name of everything that any file may import.
	Imports map[string]bool
	Files   map[string]Digest
	// Core is the same for payloads that are likely to share ansible-core's own
	// files, and is empty for one that has none.
	Core string
}

// A Digest stands for a file's content. It is never zero.
type Digest [16]byte

// coreFile is imported by every wrapper before the module.
const coreFile = "ansible/module_utils/basic.py"

// read checks a payload's zip against the limits, and surveys it.
func (known *surveys) read(fqn string, data []byte) (Contents, error) {
	// Counted first, because the reader allocates for every entry.
	if bytes.Count(data, []byte("PK\x01\x02")) > MaxFiles {
		return Contents{}, fmt.Errorf("it has more than %d files", MaxFiles)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Contents{}, err
	}
	files := archive.File
	slices.SortFunc(files, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	var total, packed uint64
	for i, file := range files {
		if !fs.ValidPath(strings.TrimSuffix(file.Name, "/")) || (i > 0 && files[i-1].Name == file.Name) {
			return Contents{}, fmt.Errorf("the entry name %.100q is unsafe or repeated", file.Name)
		}
		if total += min(file.UncompressedSize64, MaxUnzipped+1); total > MaxUnzipped {
			return Contents{}, fmt.Errorf("it unzips to more than %d MiB", MaxUnzipped>>20)
		}
		// Entries that share their bytes could make a small zip slow to read.
		if packed += min(file.CompressedSize64, uint64(len(data))+1); packed > uint64(len(data)) {
			return Contents{}, errors.New("its entries overlap")
		}
	}
	_ = unzipping.Acquire(context.Background(), int64(total)) // fails only when a context ends
	defer unzipping.Release(int64(total))

	contents := Contents{Imports: map[string]bool{}, Files: map[string]Digest{}}
	id := sha256.New()
	id.Write([]byte(fqn))
	var text bytes.Buffer
	for _, file := range files {
		found, err := known.of(file, &text)
		if err != nil {
			return Contents{}, fmt.Errorf("%.100q: %w", file.Name, err)
		}
		contents.Files[file.Name] = Digest(found.sum[:])
		_, _ = fmt.Fprintf(id, "\x00%q %d %x", file.Name, file.Method, found.sum) // a module can open its zip
		if file.Name == coreFile && file.UncompressedSize64 > 0 {
			contents.Core = hex.EncodeToString(found.sum[:16])
		}
		for _, name := range found.imports {
			if len(contents.Imports) < MaxFiles {
				contents.Imports[name] = true
			}
		}
	}
	contents.ID = hex.EncodeToString(id.Sum(nil)[:16])
	return contents, nil
}
