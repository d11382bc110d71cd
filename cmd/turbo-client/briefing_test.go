//go:build linux && !portable

package main

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/protocol/settings"
)

func TestBriefingDecidesButIsHiddenFromTheModule(t *testing.T) {
	for uid, wantDir := range map[int]string{os.Geteuid(): "/run", os.Geteuid() + 1: ""} {
		brief, env := takeBriefing([]string{
			"TURBO_PYTHON=/stale", "TURBO_RUN_PYTHON=/chosen", "TURBO_RUNTIME_DIR=/run", "TURBO_RUN_OWNER=" + strconv.Itoa(uid),
		})
		assert.Equal(t, []string{"TURBO_PYTHON=/stale", "TURBO_RUNTIME_DIR=/run"}, env)
		assert.Equal(t, "/chosen", settings.Lookup(brief.apply(env), "TURBO_PYTHON"))
		assert.Equal(t, wantDir, settings.Lookup(brief.apply(env), "TURBO_RUNTIME_DIR"))
	}
}
