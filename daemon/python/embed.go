// Package python carries the code that runs inside the user's interpreter.
package python

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed boot.py turbod_worker/*.py turbod_worker/adapters/*.py
var source embed.FS

// Install writes the code to dir and returns the script that starts a base.
func Install(dir string) (script string, err error) {
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			if err := os.Mkdir(filepath.Join(dir, name), 0o700); !os.IsExist(err) {
				return err
			}
			return nil
		}
		text, err := source.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), text, 0o600)
	})
	return filepath.Join(dir, "boot.py"), err
}
