package controller

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlagsBeatAnEnclosingRunWhichBeatsVariables(t *testing.T) {
	t.Setenv("TURBO_SSH", "1")
	t.Setenv("TURBO_CONTAINERS", "1")
	t.Setenv("TURBO_SUMMARY", "1")
	t.Setenv("TURBO_REPORT", "/variable.json")
	chosen := func(flags Flags, outer Handover) []any {
		set, err := runSettings(flags, outer)
		require.NoError(t, err)
		assert.Equal(t, set.SSH, set.Containers)
		return []any{set.SSH, *set.Summary, set.Report}
	}
	enclosing := Handover{Turbod: "/turbod"}
	assert.Equal(t, []any{true, true, "/variable.json"}, chosen(Flags{}, Handover{}))
	assert.Equal(t, []any{false, false, "/flag.json"}, chosen(Flags{SSH: new(false), Containers: new(false), Summary: new(false), Report: "/flag.json"}, Handover{}))
	assert.Equal(t, []any{false, false, ""}, chosen(Flags{}, enclosing))
	assert.Equal(t, []any{true, true, "/flag.json"}, chosen(Flags{SSH: new(true), Containers: new(true), Summary: new(true), Report: "/flag.json"}, enclosing))
}

func TestACommandThatCannotStartHasAShellsStatus(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	require.NoError(t, os.WriteFile(dir+"/data", nil, 0o600))
	for _, command := range []string{"missing", dir + "/missing", dir + "/data", dir} {
		shell := exec.Command("/bin/sh", "-c", command)
		require.Error(t, shell.Run())
		_, err := Run([]string{command}, Flags{})
		var failed *StartError
		require.ErrorAs(t, err, &failed, command)
		assert.Equal(t, shell.ProcessState.ExitCode(), failed.Status, command)
	}
}
