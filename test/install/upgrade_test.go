package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// An installation is a directory of binaries that can be upgraded to another build.
type installation struct {
	*harness.Sandbox
	t       *testing.T
	bin     string
	next    string // The other build's directory.
	payload *harness.Payload
	calls   int
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	next := harness.OtherBin(t)
	install := func(t *testing.T) *installation {
		s := harness.NewSandbox(t)
		s.Setenv("TURBO_TTL", "1h") // Only the upgrade can be why a daemon leaves.
		in := &installation{Sandbox: s, t: t, bin: s.Dir + "/bin", next: next, payload: harness.Env(t, "old").Payload(t, meet)}
		copyFile(t, harness.Turbod(t), in.bin+"/turbod")
		copyFile(t, harness.Client(t), in.bin+"/turbo-client")
		return in
	}

	t.Run("a running call finishes, and then the old daemon leaves", func(t *testing.T) {
		t.Parallel()
		in := install(t)
		slow := in.start(in.Path("release"))
		announced(in.Sandbox, "call1")
		old := in.Daemons()[0]

		in.replace("turbod")
		in.replace("turbo-client")
		in.finish(in.start("/"))
		assert.True(t, old.Alive(), "the old daemon has a call to finish")
		assert.Len(t, in.Daemons(), 2)

		in.Write("release", "")
		in.finish(slow)
		in.awaitSuccessor(old)
	})

	for _, order := range [][]string{{"turbod", "turbo-client"}, {"turbo-client", "turbod"}} {
		t.Run("no call fails with "+order[0]+" replaced first", func(t *testing.T) {
			t.Parallel()
			in := install(t)
			in.finish(in.start("/"))
			old := in.Daemons()[0]
			for _, name := range order {
				// While the two differ, calls run cold.
				var racing []*harness.Process
				for i := range 4 {
					if i == 2 {
						in.replace(name)
					}
					racing = append(racing, in.start("/", "TURBO_STRICT=no"))
				}
				for _, call := range racing {
					in.finish(call)
				}
			}
			in.finish(in.start("/"))
			in.awaitSuccessor(old)
		})
	}
}

func (in *installation) replace(name string) {
	copyFile(in.t, filepath.Join(in.next, name), filepath.Join(in.bin, name))
}

// start starts a call that ends when the file until exists.
func (in *installation) start(until string, environ ...string) *harness.Process {
	in.calls++
	args := harness.Args{"announce": in.Path(fmt.Sprint("call", in.calls)), "await": until}
	cmd := in.CallCommand(harness.Call{Payload: in.payload, Args: args, Stdin: true, Environ: environ})
	cmd.Path = in.bin + "/turbo-client"
	cmd.Args[0] = cmd.Path
	return in.Start(cmd)
}

func (in *installation) finish(call *harness.Process) {
	in.t.Helper()
	out := call.Wait()
	require.Zero(in.t, out.Exit, "%v", out)
}

// awaitSuccessor checks that a daemon of the next build is left, and that each call ran once.
func (in *installation) awaitSuccessor(old harness.Proc) {
	in.t.Helper()
	in.WaitFor("the old daemon to leave", func() bool { return !old.Alive() && len(in.Daemons()) == 1 })
	daemons := in.List()
	require.Len(in.t, daemons, 1)
	assert.Contains(in.t, succeed(in.t, in.Sandbox, fmt.Sprintf("/proc/%d/exe", daemons[0].PID), "version"), harness.OtherBuild)
	for i := range in.calls {
		runs, err := os.ReadFile(in.Path(fmt.Sprint("call", i+1)))
		require.NoError(in.t, err)
		assert.Len(in.t, strings.Fields(string(runs)), 1, "runs of call %d", i+1)
	}
}
