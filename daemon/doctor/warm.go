package doctor

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"turbod/daemon/ops"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
)

const probeModule = "ansible_collections.turbod.doctor.plugins.modules.probe"

// checkWarmCall runs a module through the real client and a real daemon. They
// get a directory of their own inside dir, so that no trace is left in it.
func (r *Report) checkWarmCall(env []string, client, dir string) {
	private, err := os.MkdirTemp(dir, "doctor-")
	if err != nil {
		r.add("warm call", Fail, err.Error(), fixRuntimeDir)
		return
	}
	defer func() { _ = os.RemoveAll(private) }()
	// Of two entries with one name, os/exec keeps the last.
	env = slices.Concat(env, []string{"TURBO_RUNTIME_DIR=" + private, "TURBO_STRICT=1", "TURBO_MODE=fork", "TURBO_TTL=10", "TURBO_CALL_TIMEOUT="})
	first, err := probe(env, client)
	var second time.Duration
	if err == nil {
		second, err = probe(env, client)
	}
	daemons, _ := ops.Scope{UID: os.Geteuid(), Dirs: []string{private}}.Find()
	for _, d := range daemons {
		if d.Stop(protocol.Patience) != nil {
			_ = d.Kill()
		}
	}
	switch {
	case err != nil:
		r.add("warm call", Fail, err.Error(), remedy(err.Error()))
	case len(daemons) > 0 && daemons[0].Build != protocol.Build():
		r.add("warm call", Warn, client+" starts another turbod, of build "+daemons[0].Build, fixBuilds)
	default:
		r.add("warm call", OK, fmt.Sprintf("%d ms with a daemon's start, then %d ms", first.Milliseconds(), second.Milliseconds()), "")
	}
}

// probe makes one call. TURBO_STRICT turns a cold one into a failure with its reason.
func probe(env []string, client string) (time.Duration, error) {
	began := time.Now()
	out, err := output(env, ansiballz.Wrap(probeModule, probeZip(), `{"ANSIBLE_MODULE_ARGS": {}}`), client)
	var result struct {
		Ran bool
		Msg string
	}
	_ = json.Unmarshal([]byte(lastLine(out)), &result)
	switch {
	case result.Msg != "":
		_, reason, _ := strings.Cut(result.Msg, "would run cold: ")
		err = errors.New(cmp.Or(reason, result.Msg))
	case err != nil:
		err = fmt.Errorf("%s: %w", client, err)
	case !result.Ran:
		err = fmt.Errorf("%s did not run the test module", client)
	}
	return time.Since(began), err
}

// probeZip holds the module, and the least of Ansible that a wrapper imports.
func probeZip() []byte {
	files := map[string]string{
		"ansible/module_utils/basic.py":                   "",
		strings.ReplaceAll(probeModule, ".", "/") + ".py": "print('\\n{\"ran\": true}')\nraise SystemExit\n",
	}
	for _, name := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			files[dir+"/__init__.py"] = ""
		}
	}
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, text := range files {
		file, _ := archive.Create(name) // a buffer cannot fail
		_, _ = io.WriteString(file, text)
	}
	_ = archive.Close()
	return buffer.Bytes()
}
