package chaos

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/collection"
	"turbod/test/harness"
)

// hangLimit is far above every bounded wait in turbod put together.
const hangLimit = 3 * time.Minute

// The module's first act is its side effect. It then lingers, so that faults can hit it.
const module = `
import json, os, sys, time
from ansible.module_utils import basic, edition
args = json.loads(basic._ANSIBLE_ARGS)
with open("ledger", "a") as ledger:
    ledger.write("%d %d\n" % (args["id"], os.getpid()))
time.sleep(args["linger"])
print(json.dumps({"id": args["id"], "edition": edition.NUMBER, "pid": os.getpid(), "zip": _modlib_path}))
sys.exit(0)
`

// A code is one edition of the module's files.
type code struct {
	edition int
	zip     []byte
}

type call struct {
	// The plan, from the seed.
	id       int
	mode     string
	ttl      time.Duration
	delay    time.Duration // before it starts
	linger   time.Duration
	fromFile bool

	edition      int
	client       int // its pid
	began, ended time.Time
	output       harness.Output
}

func (c *call) String() string {
	return fmt.Sprintf("call %d (%s, client %d, %s to %s): %v",
		c.id, c.mode, c.client, c.began.Format(time.StampMilli), c.ended.Format(time.StampMilli), c.output)
}

func (r *run) fqn() string {
	return "ansible_collections." + r.place.Collection + ".plugins.modules.mark"
}

// edit gives the calls from now on other code.
func (r *run) edit() {
	next := code{edition: r.code.Load().edition + 1}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	path := strings.ReplaceAll(r.fqn(), ".", "/")
	sources := map[string]string{
		"ansible/__init__.py":              "",
		"ansible/module_utils/__init__.py": "",
		"ansible/module_utils/basic.py":    "_ANSIBLE_ARGS = None",
		"ansible/module_utils/edition.py":  fmt.Sprintf("NUMBER = %d", next.edition),
		path + ".py":                       module,
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		sources[dir+"/__init__.py"] = ""
	}
	for name, source := range sources {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name})
		if assert.NoError(r.t, err) {
			_, _ = file.Write([]byte(source)) // into memory
		}
	}
	assert.NoError(r.t, w.Close())
	next.zip = archive.Bytes()
	r.code.Store(&next)
}

// perform runs c's client to its end.
func (r *run) perform(c *call) {
	code := r.code.Load()
	payload := collection.Wrap(r.fqn(), code.zip, fmt.Sprintf(`{"id": %d, "linger": %g}`, c.id, c.linger.Seconds()))
	cmd := r.Command(harness.Client(r.t))
	cmd.Env = append(cmd.Env, "TURBO_PYTHON="+harness.SystemPython, "TURBO_MODE="+c.mode, "TURBO_TTL="+c.ttl.String())
	if c.fromFile {
		path := r.Path(fmt.Sprintf("AnsiballZ_%d.py", c.id))
		require.NoError(r.t, os.WriteFile(path, payload, 0o600))
		defer os.Remove(path)
		cmd.Args = append(cmd.Args, path)
	} else {
		cmd.Stdin = bytes.NewReader(payload)
	}

	c.edition, c.began = code.edition, time.Now()
	client := r.Start(cmd)
	c.client = client.PID
	r.clients.Store(client.PID, nil)
	defer r.clients.Delete(client.PID)
	select {
	case <-client.Done():
	case <-time.After(hangLimit):
		r.t.Errorf("the client of call %d, pid %d, hangs among %v", c.id, c.client, r.Processes())
		client.Signal(syscall.SIGKILL)
	}
	c.output, c.ended = client.Wait(), time.Now()
}
