package store

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Bounds on the surveys that are remembered.
const (
	maxSurveys       = 2048
	maxSurveyImports = 64
)

// A survey is what one file of a payload holds.
type survey struct {
	sum     digest
	imports []string // top-level names
}

// surveys spares unzipping the files that most payloads share. The zero value is ready for concurrent use.
type surveys struct {
	mu      sync.Mutex
	byEntry map[digest]survey // by all that decides what an entry unzips to
}

// of uses text as room.
func (known *surveys) of(file *zip.File, text *bytes.Buffer) (survey, error) {
	raw, err := file.OpenRaw()
	if err != nil {
		return survey{}, err
	}
	text.Reset()
	_, _ = fmt.Fprintf(text, "%q %d %d %d %d ", file.Name, file.Method, file.Flags, file.CRC32, file.UncompressedSize64)
	if _, err := text.ReadFrom(raw); err != nil {
		return survey{}, err
	}
	entry := sha256.Sum256(text.Bytes())
	known.mu.Lock()
	found, seen := known.byEntry[entry]
	known.mu.Unlock()
	if seen {
		return found, nil
	}

	if err := extract(text, file); err != nil {
		return survey{}, err
	}
	if found.sum = sha256.Sum256(text.Bytes()); strings.HasSuffix(file.Name, ".py") {
		found.imports = importsOf(text.Bytes())
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.byEntry == nil || len(known.byEntry) >= maxSurveys {
		known.byEntry = map[digest]survey{}
	}
	if len(found.imports) <= maxSurveyImports {
		known.byEntry[entry] = found
	}
	return found, nil
}

// extract relies on the reader failing an entry that outgrows its stated size.
func extract(to *bytes.Buffer, file *zip.File) error {
	from, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to.Reset()
	to.Grow(int(file.UncompressedSize64) + bytes.MinRead)
	_, err = io.Copy(to, from)
	return err
}

// importsOf reads source by lines, not as Python. A wrong guess about an import costs time only.
func importsOf(source []byte) []string {
	names := map[string]bool{}
	for line := range bytes.Lines(source) {
		line = bytes.TrimLeft(line, " \t")
		if bytes.HasPrefix(line, []byte("import ")) || bytes.HasPrefix(line, []byte("from ")) {
			if words := bytes.Fields(line[:min(len(line), 200)]); len(words) > 1 && len(names) < MaxFiles {
				top, _, _ := bytes.Cut(bytes.TrimRight(words[1], ",;"), []byte("."))
				names[string(top)] = true
			}
		}
	}
	return slices.Collect(maps.Keys(names))
}
