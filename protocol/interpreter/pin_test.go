package interpreter_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol/interpreter"
)

func TestAPinSelectsThePython(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"turbo-client", "python3", "system"} {
		require.NoError(t, os.WriteFile(at(name), nil, 0o755))
	}
	require.NoError(t, os.Symlink("system", at("virtualenv")))
	client := at("turbo-client")
	find := func(pin string, env ...string) (string, error) {
		invoked := at("for-" + filepath.Base(pin) + "-" + filepath.Base(t.TempDir()))
		require.NoError(t, os.Symlink(pin, invoked+".python"))
		return interpreter.Find(env, invoked, client)
	}

	for _, pin := range []string{at("virtualenv"), "virtualenv"} {
		python, err := find(pin)
		require.NoError(t, err)
		assert.Equal(t, at("virtualenv"), python, "only the pin itself is read, and it beats python3 beside the client")
	}

	python, err := find("virtualenv", "TURBO_PYTHON="+at("system"))
	require.NoError(t, err)
	assert.Equal(t, at("system"), python)

	_, err = find("removed")
	assert.ErrorContains(t, err, ".python points to "+at("removed")+": no such file")
	_, err = find("turbo-client")
	assert.ErrorContains(t, err, "turbo-client itself")
}
