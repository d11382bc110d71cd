package parity

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A wrapper from a future release may do something that a worker would leave out.
func TestUnknownWrapperGoesCold(t *testing.T) {
	t.Parallel()
	const step = "    print('a new step')\n"
	for _, future := range []struct{ name, env, pattern, replacement string }{
		{"new step before 2.19", "old", `(?m)^def _ansiballz_main\(\):\n`, "${0}" + step},
		{"new step", "new", `(?m)^\) -> None:\n`, "${0}" + step},
		{"new keyword", "new", `(?ms)^(\) -> None:\n)(.*^)(zip_data=)`, "    future=None,\n${1}" + step + "${2}future=1,\n${3}"},
	} {
		t.Run(future.name, func(t *testing.T) {
			s := harness.NewSandbox(t)
			ping := harness.Env(t, future.env).Payload(t, harness.Module{Name: "ansible.builtin.ping"})
			text := regexp.MustCompile(future.pattern).ReplaceAllString(ping.Text(nil), future.replacement)
			run := func(call harness.Call) harness.Output {
				call.Payload, call.Stdin = ping, true
				cmd := s.CallCommand(call)
				cmd.Stdin = strings.NewReader(text)
				return s.Run(cmd)
			}
			stock := run(harness.Call{Stock: true})
			require.Contains(t, stock.Stdout, "a new step", stock)
			require.Equal(t, "pong", stock.JSON(t)["ping"])

			assert.Empty(t, harness.DiffCalls(stock, run(harness.Call{Environ: []string{"TURBO_STRICT"}})))
			assert.Empty(t, s.Daemons())
			assert.NotZero(t, run(harness.Call{}).Exit, "TURBO_STRICT should refuse to go cold")
			assert.Zero(t, s.Call(harness.Call{Payload: ping}).Exit, "the unchanged payload should run warm")
		})
	}
}
