//go:build backends

package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

func TestTheReportSaysHowLongAHostAndItsWarmUpsTook(t *testing.T) {
	newestCore(t, func(t *testing.T, env harness.Environment) {
		s := newSite(t, true)
		s.succeed(harness.Playbook{Env: env, Pipelining: true, Tasks: "- ping:\n- raw: sleep 1\n- command: sleep 1\n- command: sleep 1"})
		r := s.report()
		assert.Greater(t, r.HostWaitSeconds, 2.9)
		assert.Positive(t, r.WarmupWaitSeconds)
		assert.Positive(t, r.AnsibleSeconds)
	})
}
