// Package python carries the code that runs inside the user's interpreter.
package python

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"turbod/collection"
)

//go:embed boot.py turbod_worker/*.py
//go:embed turbod_worker/adapters/*.py turbod_worker/call/*.py turbod_worker/resident/*.py turbod_worker/warm/*.py
var source embed.FS

// Install writes the code to dir and returns the script that starts a base.
func Install(dir string) (script string, err error) {
	err = write(source, dir)
	for name, files := range map[string]fs.FS{"stand_in": collection.TurboClasses(), "shared": collection.Shared()} {
		if err == nil {
			err = write(files, filepath.Join(dir, "turbod_worker", name))
		}
	}
	return filepath.Join(dir, "boot.py"), err
}

func write(files fs.FS, dir string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		if entry.IsDir() {
			if err := os.Mkdir(filepath.Join(dir, name), 0o700); !os.IsExist(err) {
				return err
			}
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), text, 0o600)
	})
}

// IsBootScript reports whether path is a script that Install returned, in this daemon or another.
func IsBootScript(path string) bool {
	matched, _ := filepath.Match("*@*", filepath.Base(filepath.Dir(filepath.Dir(path))))
	return matched && strings.HasSuffix(path, "/python/boot.py")
}
