package compat

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
)

// promised returns the lines of one section of the list.
func promised(t *testing.T, section string) (lines []string) {
	archive, err := txtar.ParseFile("testdata/promised.txtar")
	require.NoError(t, err)
	for _, file := range archive.Files {
		if file.Name == section {
			lines = strings.Split(string(file.Data), "\n")
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line[0] == '#' })
	require.NotEmpty(t, lines, section)
	return lines
}

// assertKept checks that present has each line of a section, and logs those that are new.
func assertKept(t *testing.T, section string, present []string) {
	t.Helper()
	lines := promised(t, section)
	for _, line := range lines {
		if !slices.Contains(present, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	added := slices.DeleteFunc(slices.Sorted(slices.Values(present)), func(line string) bool { return slices.Contains(lines, line) })
	if len(added) > 0 {
		t.Logf("not yet promised in %q:\n%s", section, strings.Join(slices.Compact(added), "\n"))
	}
}
