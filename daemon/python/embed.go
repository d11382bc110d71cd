// Package python carries the code that runs inside the user's interpreter.
package python

import (
	"embed"
	"io/fs"
	"path/filepath"
	"strings"

	"turbod/collection"
)

//go:embed boot.py turbod_worker/*.py
//go:embed turbod_worker/adapters/*.py turbod_worker/call/*.py turbod_worker/resident/*.py turbod_worker/warm/*.py
var source embed.FS

// Install writes the code to dir and returns the script that starts a base.
func Install(dir string) (script string, err error) {
	err = collection.Write(source, dir)
	for name, files := range map[string]fs.FS{"stand_in": collection.TurboClasses(), "shared": collection.Shared()} {
		if err == nil {
			err = collection.Write(files, filepath.Join(dir, "turbod_worker", name))
		}
	}
	return filepath.Join(dir, "boot.py"), err
}

// IsBootScript reports whether path is a script that Install returned, in this daemon or another.
func IsBootScript(path string) bool {
	matched, _ := filepath.Match("*@*", filepath.Base(filepath.Dir(filepath.Dir(path))))
	return matched && strings.HasSuffix(path, "/python/boot.py")
}
