package controller

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// unset also has the test restore the variables.
func unset(t *testing.T, names ...string) {
	for _, name := range names {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
}

func TestANestedRunReplacesTheHookAndKeepsTheUsersPaths(t *testing.T) {
	unset(t, handoverVariable, "TURBO_CLIENT", "ANSIBLE_BECOME_PLUGINS")
	t.Setenv("PYTHONPATH", "")
	t.Setenv("ANSIBLE_VARS_PLUGINS", "/mine:/also")

	outer := Handover{Turbod: "/outer/turbod", Collections: "/outer"}
	require.NoError(t, outer.export("/outer/turbo-client", readHandover()))
	assert.Equal(t, outer.pluginDir("vars")+":/mine:/also", os.Getenv("ANSIBLE_VARS_PLUGINS"))

	inner := Handover{Turbod: "/inner/turbod", Collections: "/inner"}
	require.NoError(t, inner.export("/inner/turbo-client", readHandover()))
	assert.Equal(t, inner.pluginDir("vars")+":/mine:/also", os.Getenv("ANSIBLE_VARS_PLUGINS"))
	assert.Equal(t, inner.pluginDir("vars"), os.Getenv("ANSIBLE_BECOME_PLUGINS"))
	startup := inner.pluginDir("plugin_utils/startup")
	assert.Equal(t, startup+":"+startup, os.Getenv("PYTHONPATH"), "an empty value must not come back as an unset one")
	assert.Equal(t, "/inner/turbo-client", os.Getenv("TURBO_CLIENT"))
	assert.Equal(t, "/inner/turbod", readHandover().Turbod)
}

func TestTheUsersOwnClientStands(t *testing.T) {
	unset(t, append(slices.Collect(maps.Keys(hookVariables)), handoverVariable)...)
	t.Setenv("TURBO_CLIENT", "/mine")
	require.NoError(t, Handover{Turbod: "/turbod"}.export("/ours", Handover{}))
	assert.Equal(t, "/mine", os.Getenv("TURBO_CLIENT"))
	assert.False(t, readHandover().AddedClient)
}

func TestAnUnknownHandoverIsNone(t *testing.T) {
	for _, text := range []string{"", "1", `{"ssh": true}`, `{"turbod": "/turbod", "ssh": "yes"}`} {
		t.Setenv(handoverVariable, text)
		assert.Zero(t, readHandover(), text)
	}
}
