package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A build is one version's programs and source.
type build struct{ name, bin, source string }

func today(t *testing.T) build { return build{"today", harness.Bin(t), harness.Root(t)} }

func (b build) turbod(s *harness.Sandbox, args ...string) harness.Output {
	return s.Run(s.Command(b.bin+"/turbod", args...))
}

// start runs a shell task through the build's client.
func (b build) start(t *testing.T, s *harness.Sandbox, script string, environ ...string) *harness.Process {
	payload := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.command"})
	cmd := s.CallCommand(harness.Call{
		Payload: payload, Args: harness.Args{"_raw_params": script, "_uses_shell": true}, Stdin: true, Environ: environ,
	})
	cmd.Path, cmd.Args[0] = b.bin+"/turbo-client", b.bin+"/turbo-client"
	return s.Start(cmd)
}

func newSandbox(t *testing.T) *harness.Sandbox {
	s := harness.NewSandbox(t)
	s.Setenv("TURBO_TTL", "10m")
	s.Setenv("PATH", harness.PathWithoutAnsible(t))
	return s
}

// install copies the build's programs to the sandbox's bin, and returns that copy.
func (b build) install(t *testing.T, s *harness.Sandbox) build {
	copied := build{b.name, filepath.Join(s.Dir, "bin"), b.source}
	require.NoError(t, os.Mkdir(copied.bin, 0o755))
	out := s.Run(s.Command("cp", b.bin+"/turbod", b.bin+"/turbo-client", copied.bin))
	require.Zero(t, out.Exit, out)
	return copied
}
