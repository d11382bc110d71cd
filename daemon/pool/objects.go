package pool

import (
	"bytes"
	"io"
	"os"
	"sync"
)

const (
	maxSearches = 1 << 14 // whose answers are kept
	searchChunk = 256 << 10
	// Shorter names occur by chance in any library, and no library uses them.
	shortestVariable = 3
	// The same for a library whose strings run together.
	shortestUnterminated = 6
)

// sharedObjects tells which variables a native library could read: its calls of
// getenv cannot be seen, but the names must stand somewhere in its file.
type sharedObjects struct {
	mu    sync.Mutex
	found map[objectSearch]bool
}

type objectSearch struct {
	object fileVersion
	text   string
}

func (s *sharedObjects) mayRead(o fileVersion, variable string) bool {
	if len(variable) < shortestVariable || (!s.holds(o, "getenv\x00") && !s.holds(o, "environ\x00")) {
		return false
	}
	if len(variable) >= shortestUnterminated && (s.holds(o, "RUST_BACKTRACE") || s.holds(o, "GODEBUG")) {
		return s.holds(o, variable)
	}
	return s.holds(o, variable+"\x00")
}

func (s *sharedObjects) holds(o fileVersion, text string) bool {
	key := objectSearch{o, text}
	s.mu.Lock()
	found, known := s.found[key]
	s.mu.Unlock()
	if known {
		return found
	}
	found, err := fileHolds(o.path, []byte(text))
	if err != nil {
		return true // when in doubt, do not share
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found == nil || len(s.found) >= maxSearches {
		s.found = map[objectSearch]bool{}
	}
	s.found[key] = found
	return found
}

func fileHolds(path string, text []byte) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	chunk := make([]byte, searchChunk+len(text))
	for offset := int64(0); ; offset += searchChunk {
		n, err := file.ReadAt(chunk, offset)
		switch {
		case bytes.Contains(chunk[:n], text):
			return true, nil
		case err == io.EOF:
			return false, nil
		case err != nil:
			return false, err
		}
	}
}
