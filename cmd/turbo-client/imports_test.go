package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The client starts once for every task, so every import is paid for each time.
func TestTheClientStaysThin(t *testing.T) {
	banned := map[string]string{
		"net":                    "its start-up work; rundir.Connect does without it",
		"crypto/tls":             "large, and go-systemd's activation package pulls it in",
		"regexp":                 "patterns compile at start-up",
		"github.com/spf13/cobra": "the client's arguments are Python's",
	}
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	deps := strings.Fields(string(out))
	require.Contains(t, deps, "turbod/protocol")
	for _, dep := range deps {
		assert.Empty(t, banned[dep], "the client imports %s", dep)
		if strings.HasPrefix(dep, "turbod/") && dep != "turbod/cmd/turbo-client" && dep != "turbod/collection" {
			assert.True(t, strings.HasPrefix(dep, "turbod/protocol"), "the client may import only protocol/..., not %s", dep)
		}
	}

	// It takes only the stub's text from package collection, so the linker drops the rest.
	program := t.TempDir() + "/turbo-client"
	require.NoError(t, exec.Command("go", "build", "-buildvcs=false", "-o", program, ".").Run())
	binary, err := os.ReadFile(program)
	require.NoError(t, err)
	assert.False(t, strings.Contains(string(binary), "ansible_collections/turbod"), "the client carries the collections")
}
