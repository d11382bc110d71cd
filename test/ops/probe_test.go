package ops

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	collections "turbod/collection"
	"turbod/test/harness"
)

// waitTimeout bounds a wait for something that should happen at once, on a busy machine.
const waitTimeout = time.Minute

//go:embed testdata/probe.py
var probeSource string

// probe returns a payload that runs testdata/probe.py as a module of collection.
// It needs no Ansible, so it costs far less than a real one.
func probe(collection string, args map[string]string) []byte {
	fqn := "ansible_collections." + collection + ".plugins.modules.probe"
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	add := func(name, text string) {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, text)
	}
	for name, text := range map[string]string{"ansible/module_utils/basic.py": "", strings.ReplaceAll(fqn, ".", "/") + ".py": probeSource} {
		add(name, text)
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			add(dir+"/__init__.py", "")
		}
	}
	_ = archive.Close()
	params, _ := json.Marshal(map[string]any{"ANSIBLE_MODULE_ARGS": args})
	return collections.Wrap(fqn, buffer.Bytes(), string(params))
}

// newSandbox returns a sandbox whose calls must be warm, and whose daemons stay until told.
func newSandbox(t *testing.T) *harness.Sandbox {
	s := harness.NewSandbox(t)
	s.Setenv("PATH", harness.Bin(t)+":"+harness.PathWithoutAnsible(t))
	s.Setenv("TURBO_PYTHON", harness.SystemPython)
	s.Setenv("TURBO_STRICT", "1")
	s.Setenv("TURBO_TTL", "10m")
	return s
}

// startProbe starts a call of acme.demo's probe. changes are as for Sandbox.Environ.
func startProbe(t *testing.T, s *harness.Sandbox, args map[string]string, changes ...string) *harness.Process {
	cmd := s.Command(harness.Client(t))
	cmd.Env, cmd.Stdin = s.Environ(changes...), bytes.NewReader(probe("acme.demo", args))
	return s.Start(cmd)
}

func probeSucceeds(t *testing.T, s *harness.Sandbox) {
	t.Helper()
	out := startProbe(t, s, nil).Wait()
	require.Zero(t, out.Exit, "%v", out)
}

// release lets the probe that was given hold=name end.
func release(name string) error { return os.WriteFile(name+".fifo", nil, 0) }
