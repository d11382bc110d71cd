// Package layout holds the source tree to the layout that CONTRIBUTING.md describes.
package layout
