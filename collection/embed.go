// Package collection carries the Ansible collections that come with turbod.
package collection

import (
	"embed"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

//go:embed all:ansible_collections
var files embed.FS

// StubBody is the Python that follows a payload in the hook's stub.
//
//go:embed ansible_collections/turbod/core/plugins/plugin_utils/command/stub_body.py
var StubBody string

// Files yields the name and the content of each file, in a fixed order. The names start with ansible_collections.
func Files() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error { // embedded files cannot fail
			if entry.Name() == "__pycache__" {
				return fs.SkipDir
			}
			if content, err := files.ReadFile(name); err == nil && !yield(name, content) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// TurboClasses holds the source of the stand-in for cloud.common's turbo classes.
func TurboClasses() fs.FS { return below("cloud/common/plugins/module_utils/turbo") }

// Shared holds the Python package that the hook and the worker both use.
func Shared() fs.FS { return below("turbod/core/plugins/plugin_utils/shared") }

func below(dir string) fs.FS {
	sub, _ := fs.Sub(files, "ansible_collections/"+dir) // only a malformed name fails
	return sub
}

// Extract writes ansible_collections into dir, which then serves as a collection path.
func Extract(dir string) error { return Write(files, dir) }

// Write copies embedded files into dir, without any bytecode that was embedded with them. dir's parent must exist.
func Write(from fs.FS, dir string) error {
	return fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, _ error) error {
		path := filepath.Join(dir, name)
		if entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		if !entry.IsDir() {
			content, _ := fs.ReadFile(from, name)     // embedded files cannot fail
			return os.WriteFile(path, content, 0o644) // roles copy files with their mode
		}
		if err := os.Mkdir(path, 0o700); !os.IsExist(err) {
			return err
		}
		return nil
	})
}
