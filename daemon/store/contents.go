package store

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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
	// Meddles is set if the code may change the environment or sys.path before
	// it imports a library, so that no import can be made on its behalf.
	Meddles bool
}

// Read checks a payload's zip against the limits, and surveys it.
func Read(fqn string, data []byte) (Contents, error) {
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

	contents := Contents{Imports: map[string]bool{}}
	id := sha256.New()
	id.Write([]byte(fqn))
	var text bytes.Buffer
	for _, file := range files {
		text.Reset()
		text.Grow(int(file.UncompressedSize64) + bytes.MinRead)
		if err := extract(&text, file); err != nil {
			return Contents{}, fmt.Errorf("%.100q: %w", file.Name, err)
		}
		_, _ = fmt.Fprintf(id, "\x00%q %d\x00", file.Name, text.Len())
		id.Write(text.Bytes())
		if strings.HasSuffix(file.Name, ".py") {
			contents.survey(file.Name, text.Bytes())
		}
	}
	contents.ID = hex.EncodeToString(id.Sum(nil)[:16])
	return contents, nil
}

// extract relies on the reader failing an entry that outgrows its stated size.
func extract(to io.Writer, file *zip.File) error {
	from, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	_, err = io.Copy(to, from)
	return err
}

// survey reads source by lines, not as Python. A wrong guess about an import
// costs time only, and the worker also watches for meddling as it happens.
func (c *Contents) survey(name string, source []byte) {
	core := strings.HasPrefix(name, "ansible/module_utils/")
	for line := range bytes.Lines(source) {
		line = bytes.TrimLeft(line, " \t")
		if bytes.HasPrefix(line, []byte("import ")) || bytes.HasPrefix(line, []byte("from ")) {
			if words := bytes.Fields(line[:min(len(line), 200)]); len(words) > 1 && len(c.Imports) < MaxFiles {
				top, _, _ := bytes.Cut(bytes.TrimRight(words[1], ",;"), []byte("."))
				c.Imports[string(top)] = true
			}
		}
		c.Meddles = c.Meddles || (!core && meddles(line))
	}
}

var meddling = []string{
	"sys.path.insert(", "sys.path.append(", "sys.path.extend(", "sys.path[", "sys.path =", "sys.path +=",
	"environ.update(", "environ.setdefault(", "environ.pop(", "del os.environ", "putenv(",
}

func meddles(line []byte) bool {
	if _, rest, ok := bytes.Cut(line, []byte("environ[")); ok && bytes.Contains(rest, []byte("] = ")) {
		return true
	}
	return slices.ContainsFunc(meddling, func(sign string) bool { return bytes.Contains(line, []byte(sign)) })
}
