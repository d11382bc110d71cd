package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"turbod/protocol/rundir"
)

// otherFormats is the kind of every entry that another release wrote.
const otherFormats = "other formats"

// kinds are the directories of Format, and then the rest.
var kinds = []string{"payloads", "outlines", Bytecode, "libraries", "history", First, pluginsDir, otherFormats}

var (
	formatName  = regexp.MustCompile(`^v\d+$`)
	kindName    = regexp.MustCompile(`^[a-z]+$`)
	entryName   = regexp.MustCompile(`^[0-9a-f]{40}(\.[0-9a-f]{8})?$`) // with a suffix while it is written
	pluginsName = regexp.MustCompile(`^[0-9a-f]{24}(\.partial)?$`)
)

// Usage is how much of one kind there is.
type Usage struct {
	Kind    string `json:"kind"`
	Entries int    `json:"entries"`
	Bytes   int64  `json:"bytes"`
}

type entry struct {
	kind, path string
	bytes      int64
}

// Measure returns the usage of each kind that dir has.
func Measure(dir string) ([]Usage, error) {
	entries, err := list(dir)
	return total(entries), err
}

// Clear removes every entry, and returns what went. A run that is under way
// makes again what it needs. Only the plugins that it has loaded stay, and inUse counts those.
func Clear(dir string) (removed []Usage, inUse int, err error) {
	entries, err := list(dir)
	var gone []entry
	for _, e := range entries {
		if e.kind == pluginsDir {
			if filepath.Ext(e.path) != "" { // being unpacked; the next run to unpack sweeps it up
				continue
			}
			if !rundir.RemoveUnused(e.path) {
				inUse++
				continue
			}
		} else if failure := os.Remove(e.path); failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			if err == nil { // the rest fail for the same reason
				err = failure
			}
			continue
		}
		gone = append(gone, e)
	}
	return total(gone), inUse, err
}

func total(entries []entry) []Usage {
	usage := []Usage{}
	for _, kind := range kinds {
		sum := Usage{Kind: kind}
		for _, e := range entries {
			if e.kind == kind {
				sum.Entries, sum.Bytes = sum.Entries+1, sum.Bytes+e.bytes
			}
		}
		if sum.Entries > 0 {
			usage = append(usage, sum)
		}
	}
	return usage
}

func list(dir string) (entries []entry, err error) {
	// It follows no link below dir, and takes only names like turbod's own: dir may hold other things.
	children := func(parent string, name *regexp.Regexp, directories bool) (paths []string) {
		found, failure := os.ReadDir(parent)
		if err == nil && !errors.Is(failure, fs.ErrNotExist) {
			err = failure
		}
		for _, child := range found {
			if name.MatchString(child.Name()) && child.IsDir() == directories {
				paths = append(paths, filepath.Join(parent, child.Name()))
			}
		}
		return paths
	}
	for _, format := range children(dir, formatName, true) {
		for _, directory := range children(format, kindName, true) {
			kind := filepath.Base(directory)
			if filepath.Base(format) != Format || kind == pluginsDir || !slices.Contains(kinds, kind) {
				kind = otherFormats
			}
			for _, path := range children(directory, entryName, false) {
				entries = append(entries, entry{kind, path, sizeOf(path)})
			}
		}
	}
	for _, plugins := range children(dir, regexp.MustCompile("^"+pluginsDir+"$"), true) {
		for _, path := range children(plugins, pluginsName, true) {
			entries = append(entries, entry{pluginsDir, path, sizeOf(path)})
		}
	}
	return entries, err
}

// sizeOf skips what vanishes or cannot be read.
func sizeOf(root string) (bytes int64) {
	_ = filepath.WalkDir(root, func(_ string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			if info, err := file.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
