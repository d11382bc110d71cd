package harness

import (
	"fmt"
	"path/filepath"
)

// CountImport returns Python that leaves a mark each time it runs. It goes behind the back of
// turbod's recorder, which would not share an import that it saw write a file.
func (s *Sandbox) CountImport(name string) string {
	return fmt.Sprintf("import posix; posix.mknod(%q + posix.urandom(8).hex())\n", s.Path(name+".count."))
}

// Imports returns how often the code of CountImport has run.
func (s *Sandbox) Imports(name string) int {
	marks, _ := filepath.Glob(s.Path(name + ".count.*"))
	return len(marks)
}
