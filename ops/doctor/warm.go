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

	"turbod/collection"
	"turbod/ops"
	"turbod/ops/advice"
	"turbod/protocol"
)

const (
	testCollection = "turbod.doctor"
	testModule     = "ansible_collections." + testCollection + ".plugins.modules.test"
)

// checkWarmCall runs a module through a real daemon. It gets a directory of its
// own inside dir, so that no trace is left in it. try describes its success.
func (r *Report) checkWarmCall(check string, env []string, dir string, try func(env []string, dir string) (string, error)) {
	private, err := os.MkdirTemp(dir, "doctor-")
	if err != nil {
		r.add(check, Fail, err.Error(), advice.For(protocol.CodeRuntimeDir))
		return
	}
	defer func() { _ = os.RemoveAll(private) }()
	// Of two entries with one name, os/exec keeps the last.
	detail, err := try(slices.Concat(env, []string{"TURBO_RUNTIME_DIR=" + private, "TURBO_STRICT=1", "TURBO_MODE=fork", "TURBO_TTL=10", "TURBO_CALL_TIMEOUT="}), private)
	scope := ops.Scope{UID: os.Geteuid(), Dirs: []string{private}}
	daemons, _ := scope.Find()
	for _, d := range daemons {
		if d.Stop(protocol.Patience) != nil {
			_ = d.Kill()
		}
	}
	switch {
	case err != nil:
		if logged, _ := repeats(scope, testCollection, protocol.EventCold); len(logged) > 0 {
			err = protocol.Coded(logged[0].last.Code, err)
		}
		r.add(check, Fail, err.Error(), advice.For(protocol.CodeOf(err)))
	case len(daemons) > 0 && daemons[0].Build != protocol.Build():
		r.add(check, Warn, "the client starts another turbod, of build "+daemons[0].Build, advice.For(protocol.CodeOtherBuild))
	default:
		r.add(check, OK, detail, "")
	}
}

func callTwice(env []string, client string) (string, error) {
	first, err := timeCall(env, client)
	if err != nil {
		return "", err
	}
	second, err := timeCall(env, client)
	return fmt.Sprintf("%d ms with a daemon's start, then %d ms", first.Milliseconds(), second.Milliseconds()), err
}

// timeCall makes one call. TURBO_STRICT turns a cold one into a failure with its reason.
func timeCall(env []string, client string) (time.Duration, error) {
	began := time.Now()
	out, err := output("/", env, collection.Wrap(testModule, testZip(), `{"ANSIBLE_MODULE_ARGS": {}}`), client)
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

// testZip holds the module, and the least of Ansible that a wrapper imports.
func testZip() []byte {
	files := map[string]string{
		"ansible/module_utils/basic.py":                  "",
		strings.ReplaceAll(testModule, ".", "/") + ".py": "print('\\n{\"ran\": true}')\nraise SystemExit\n",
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
