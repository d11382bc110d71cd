//go:build sweep

package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

const unknownArgument = "no_such_argument"

func TestModulesOfEveryCollectionGiveStockResults(t *testing.T) {
	env, inside := confine(t)
	if !inside {
		return
	}
	seed, size := setting(t, "SWEEP_SEED", 1), setting(t, "SWEEP_MODULES", 300)
	t.Logf("SWEEP_SEED=%d SWEEP_MODULES=%d", seed, size)
	names := strings.Fields(os.Getenv("SWEEP_ONLY"))
	if len(names) > 0 {
		size = len(names)
	} else {
		names = pythonModules(t, env)
		rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	}

	// A collection's modules share a daemon, so each also meets what the others left behind.
	byCollection := map[string][]*harness.Payload{}
	for _, payload := range build(t, env, names, size) {
		collection := payload.Module.Name[:strings.LastIndexByte(payload.Module.Name, '.')]
		byCollection[collection] = append(byCollection[collection], payload)
	}
	var refused, lacking atomic.Int64
	t.Run("collection", func(t *testing.T) {
		for _, collection := range slices.Sorted(maps.Keys(byCollection)) {
			t.Run(collection, func(t *testing.T) {
				t.Parallel()
				s := harness.NewSandbox(t)
				s.Setenv("TURBO_TTL", "10m")
				s.Setenv("PYTHONHASHSEED", "0") // Some messages list a set.
				for _, payload := range byCollection[collection] {
					switch stock := compare(t, s, payload); {
					case refusal.MatchString(stock.Stdout):
						refused.Add(1)
					case missingLibrary.MatchString(stock.Stdout + stock.Stderr):
						lacking.Add(1)
					}
				}
				for _, event := range s.Events(protocol.EventDegraded) {
					t.Logf("degraded: %s: %s: %s", event.Module, event.Code, event.Reason)
				}
				for _, event := range s.Events(protocol.EventSkip) {
					t.Logf("skip: %s: %s", event.Module, event.Reason)
				}
			})
		}
	})
	t.Logf("%d modules of %d collections: %d refused their arguments, and %d lacked a library",
		size, len(byCollection), refused.Load(), lacking.Load())
	assert.GreaterOrEqual(t, int(refused.Load()), size/2, "most modules must get past their imports")
}

var (
	refusal        = regexp.MustCompile(unknownArgument + `|missing required arguments|one of the following is required`)
	missingLibrary = regexp.MustCompile(`No module named|Failed to import`)
)

// compare returns the stock call's output. TURBO_STRICT fails a warm call that goes cold.
func compare(t *testing.T, s *harness.Sandbox, payload *harness.Payload) harness.Output {
	call := harness.Call{Payload: payload, Args: harness.Args{unknownArgument: 1}, Stock: true}
	stock := s.Call(call)
	call.Stock = false
	for _, which := range []string{"first", "second"} {
		for _, difference := range harness.DiffCalls(stock, s.Call(call)) {
			t.Errorf("%s, %s warm call: %s", payload.Module.Name, which, difference)
		}
	}
	return stock
}

// pythonModules leaves out the files that only document a PowerShell module or an action plugin.
func pythonModules(t *testing.T, env harness.Environment) (names []string) {
	usesUtils := regexp.MustCompile(`(?m)^\s*(from|import) +\S*module_utils`)
	paths, err := filepath.Glob(env.SitePackages() + "/ansible_collections/*/*/plugins/modules/[a-z]*.py")
	require.NoError(t, err)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		if parts := strings.Split(strings.TrimSuffix(path, ".py"), "/"); usesUtils.Match(source) {
			parts = parts[len(parts)-5:]
			names = append(names, fmt.Sprintf("%s.%s.%s", parts[0], parts[1], parts[4]))
		}
	}
	require.Greater(t, len(names), 1000)
	return names
}

// build returns the payloads of the first modules that Ansible can build.
func build(t *testing.T, env harness.Environment, names []string, size int) (payloads []*harness.Payload) {
	const batch, atOnce = 25, 2
	for len(payloads) < size {
		require.NotEmpty(t, names, "only %d modules can be built", len(payloads))
		var built [atOnce][]*harness.Payload
		var builders sync.WaitGroup
		wanted := size - len(payloads)
		for i := range atOnce {
			count := min(batch, (wanted+atOnce-1-i)/atOnce, len(names))
			var modules []harness.Module
			for _, name := range names[:count] {
				modules = append(modules, harness.Module{Name: name})
			}
			if names = names[count:]; count == 0 {
				continue
			}
			builders.Go(func() {
				var failures []error
				built[i], failures = env.Payloads(t, modules...)
				for _, failure := range failures {
					t.Logf("left out: %.200s", failure)
				}
			})
		}
		builders.Wait()
		require.False(t, t.Failed())
		payloads = append(payloads, slices.Concat(built[:]...)...)
	}
	return payloads
}

func setting(t *testing.T, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	require.NoError(t, err, name)
	require.Positive(t, value, name)
	return value
}
