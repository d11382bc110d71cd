package layout

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	linkTarget  = regexp.MustCompile(`\]\(([^):]+)\)`) // No URL.
	heading     = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	root := os.DirFS(harness.Root(t))
	prose := func(page string) string {
		text, err := fs.ReadFile(root, page)
		require.NoError(t, err)
		return fencedCode.ReplaceAllString(string(text), "")
	}
	anchors := func(page string) (all []string) {
		for _, found := range heading.FindAllStringSubmatch(prose(page), -1) {
			all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
		}
		return all
	}
	for _, pattern := range []string{"*.md", "docs/*.md", "test/*.md", "test/bench/*.md"} {
		pages, _ := fs.Glob(root, pattern) // The pattern is valid.
		require.NotEmpty(t, pages, pattern)
		for _, page := range pages {
			for _, link := range linkTarget.FindAllStringSubmatch(prose(page), -1) {
				file, anchor, _ := strings.Cut(link[1], "#")
				target := page
				if file != "" {
					target = path.Join(path.Dir(page), file)
				}
				if _, err := fs.Stat(root, target); assert.NoError(t, err, "%s links to %s", page, link[1]) && anchor != "" {
					assert.Contains(t, anchors(target), anchor, "%s links to %s", page, link[1])
				}
			}
		}
	}
}
