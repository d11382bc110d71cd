// Package collection carries the Ansible collections that come with turbod.
package collection

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed all:ansible_collections
var files embed.FS

// Extract writes ansible_collections into dir, which then serves as a collection path.
func Extract(dir string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__":
			return fs.SkipDir
		case filepath.Ext(name) == ".go":
			return nil
		case entry.IsDir():
			return os.MkdirAll(path, 0o700)
		}
		content, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(path, content, 0o644) // roles copy files with their mode
	})
}
