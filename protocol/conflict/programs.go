package conflict

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// overwritten returns the Python executables that a shell command may open for writing.
// One that it only runs or reads must not count, since that is common.
func overwritten(command, dir string) (programs []string) {
	if !strings.Contains(command, ">") && !slices.ContainsFunc(words(command), isWriter) {
		return nil
	}
	dirs := directories(words(command), dir)
	for _, argv := range simpleCommands(command) {
		for _, target := range targets(argv) {
			for _, file := range resolve(target, dirs) {
				programs = append(programs, pythonsAt(file)...)
			}
		}
	}
	slices.Sort(programs)
	return slices.Compact(programs)
}

var (
	copiers = []string{"cp", "scp", "rsync"}
	writers = []string{"tee", "truncate", "shred", "strip", "patchelf", "curl", "wget"}
)

func isWriter(word string) bool {
	word = path.Base(word)
	return word == "dd" || slices.Contains(copiers, word) || slices.Contains(writers, word)
}

// targets returns patterns for the files that one simple command writes.
func targets(argv []string) (found []string) {
	var plain []string
	for i, word := range argv {
		if file, is := strings.CutPrefix(word, "of="); is || (i > 0 && argv[i-1] == ">") {
			found = append(found, file)
		} else if word != ">" && word != "2" && !strings.HasPrefix(word, "-") { // as in 2>
			plain = append(plain, word)
		}
	}
	found = append(found, after(plain, writers...)...)
	if files := after(plain, copiers...); len(files) > 1 {
		target := files[len(files)-1]
		found = append(found, target, path.Join(target, "bin/py*"))
		for _, source := range files[:len(files)-1] {
			if copied := path.Join(target, path.Base(source)); strings.HasSuffix(source, "/.") || strings.HasSuffix(source, "/") {
				found = append(found, path.Join(target, "py*"))
			} else {
				found = append(found, copied, path.Join(copied, "py*"), path.Join(copied, "bin/py*"))
			}
		}
	}
	return found
}

func pythonsAt(pattern string) (programs []string) {
	if base := path.Base(pattern); !strings.Contains(base, "py") && base != "*" {
		return nil
	}
	files, _ := filepath.Glob(pattern)
	for _, file := range files {
		name := path.Base(file)
		if strings.HasSuffix(name, ".py") || (!strings.Contains(name, "python") && !strings.HasPrefix(name, "pypy")) {
			continue
		}
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			if program, err := filepath.EvalSymlinks(file); err == nil {
				programs = append(programs, program)
			}
		}
	}
	return programs
}
