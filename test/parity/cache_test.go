//go:build backends

package parity

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestParityWithTheCacheEmptyFullAndOff(t *testing.T) {
	t.Parallel()
	s := webSuite(t, harness.Env(t, "new"))
	s.only = []string{"editing", "endings", "general"}
	plays := s.plays(t, rand.New(rand.NewPCG(1, 1)))
	_, stock := s.play(t, plays, harness.Stock)
	calls := checkOutcomes(t, stock)

	cache := t.TempDir()
	for _, state := range []struct{ name, setting string }{{"empty", cache}, {"full", cache}, {"off", "off"}} {
		s.environ = []string{"TURBO_CACHE_DIR=" + state.setting}
		sandbox, warm := s.play(t, plays, harness.Run)
		isTheSetting := func(line string) bool { return strings.Contains(line, ".TURBO_CACHE_DIR:") }
		assert.Empty(t, slices.DeleteFunc(harness.Diff(stock, warm), isTheSetting), "with the cache %s", state.name)
		assert.GreaterOrEqual(t, s.warmCalls(t, sandbox), calls, "with the cache %s", state.name)
		kept, _ := filepath.Glob(cache + "/v1/payloads/*")
		assert.NotEmpty(t, kept)
	}
}
