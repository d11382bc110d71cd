package run

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestATurboLookupKeepsOneWorkerAcrossTTLsAndRuns(t *testing.T) {
	t.Parallel()
	harness.OnBothCores(t, func(t *testing.T, env harness.Environment) {
		s := harness.NewSandbox(t)
		s.Write("own/ansible_collections/acme/demo/plugins/lookup/count.py", `import itertools
from ansible_collections.cloud.common.plugins.plugin_utils.turbo.lookup import TurboLookupBase
COUNTER = itertools.count(1)
class LookupModule(TurboLookupBase):
    def _run(self, terms, variables=None, **options):
        return [f"call {next(COUNTER)}."]
    run = TurboLookupBase.run_on_daemon
`)
		s.Write("ansible.cfg", "[defaults]\ncollections_path = own\n")
		s.Setenv("TURBO_STRICT", "1")
		for i, ttl := range []string{"600", "600", "700"} {
			s.Setenv("ANSIBLE_TURBO_LOOKUP_TTL", ttl)
			out := s.Turbod("run", "--summary", env.Program("ansible"), "localhost", "-m", "debug", "-a", "msg={{lookup('acme.demo.count')}}")
			assert.Contains(t, out.Stdout, fmt.Sprintf("call %d.", i+1), out)
			assert.Contains(t, out.Stderr, "turbod: 1 call warm, 0 cold\n")
		}
	})
}
