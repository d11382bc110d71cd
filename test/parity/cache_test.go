//go:build matrix

package parity

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// compareCaches runs the suite with the cache empty, full and off. stock is what compare returned.
func (s suite) compareCaches(t *testing.T, stock *harness.Report) {
	plays, calls, environ := s.seededPlays(t), checkOutcomes(t, stock), s.environ
	cache := t.TempDir()
	for _, state := range []struct{ name, setting string }{{"empty", cache}, {"full", cache}, {"off", "off"}} {
		s.environ = append(slices.Clip(environ), "TURBO_CACHE_DIR="+state.setting)
		sandbox, warm := s.play(t, plays, harness.Run)
		isTheSetting := func(line string) bool { return strings.Contains(line, ".TURBO_CACHE_DIR:") }
		assert.Empty(t, slices.DeleteFunc(harness.Diff(stock, warm), isTheSetting), "with the cache %s", state.name)
		assert.GreaterOrEqual(t, s.warmCalls(t, sandbox), calls, "with the cache %s", state.name)
		kept, _ := filepath.Glob(cache + "/v1/payloads/*")
		assert.NotEmpty(t, kept)
	}
}
