package protocol_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/settings"
)

var update = flag.Bool("update", false, "rewrite testdata/vectors.json")

// The hook in the controller reads frames, settings and payloads in Python. test/run
// holds it to the file that this test holds Go to.
func TestVectorsAreCurrent(t *testing.T) {
	type vector struct {
		Name  string `json:"name"`
		Body  any    `json:"body"`
		Data  string `json:"data"`
		Frame string `json:"frame"`
	}
	var frames []vector
	add := func(name string, kind protocol.Kind, body any, data string) {
		var wire bytes.Buffer
		require.NoError(t, protocol.NewConn(&wire).Write(kind, body, []byte(data)))
		frames = append(frames, vector{name, body, data, hex.EncodeToString(wire.Bytes())})
	}
	sized := func(size int) string { return "A=" + strings.Repeat("x", size-2) }
	add("NOTE", protocol.KindNote, protocol.Note{Run: "turbod-run-a/b", Kind: protocol.NoteCold, Code: protocol.CodeModeOff, Reason: "é"}, "")
	add("DECLINE", protocol.KindDecline, protocol.Decline{Reason: "no", Code: protocol.CodeQueueFull}, "")
	add("WAIT", protocol.KindWait, nil, "")
	add("DECLINE", protocol.KindDecline, protocol.Decline{Reason: "the daemon is draining", Retry: true}, "")
	add("STDOUT", protocol.KindStdout, nil, "{}\n")
	add("STDERR", protocol.KindStderr, nil, "warning")
	for _, exit := range []protocol.Exit{{}, {Code: 127}, {Code: 255}, {Code: -1}, {Signal: 9}, {Error: sized(32)}, {Error: sized(256)}} {
		add("EXIT", protocol.KindExit, exit, "")
	}
	text, err := json.MarshalIndent(map[string]any{
		"constants": map[string]any{"VERSION": protocol.Version, "MAX_BODY": protocol.MaxBody, "MAX_DATA": protocol.MaxData, "ANSWER_TIMEOUT": protocol.Patience.Seconds()},
		"frames":    frames,
		"settings":  settingVectors(), "payloads": payloadVectors(),
	}, "", " ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("testdata/vectors.json", append(text, '\n'), 0o644))
	}
	stored, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(stored), "run go test ./protocol -run Vectors -update, and bring the hook's Python along")
}

func settingVectors() (vectors []map[string]any) {
	for _, c := range []struct{ name, values string }{
		{"TURBO_MODE", "|auto| Fork |RESIDENT|off|OFF\r\n|False|no|0|fast"},
		{"TURBO_STRICT", "|yes|True| ON |1|y|no|False|off|0|n|t|2|maybe"},
		{"TURBO_RUNTIME_DIR", "|/a| /a b |a|~/a|No|1"},
		{"TURBO_SSH", "|Yes|0|always"},
		{"TURBO_SUMMARY", "on|short"},
		{"TURBO_FORK_TASKS", " Yes|0|never"},
		{"TURBO_REPORT", "a.json|~/a.json|no|yes"},
		{"TURBO_CACHE_DIR", "off|~|0|True|./no"},
	} {
		for value := range strings.SplitSeq(c.values, "|") {
			env := []string{c.name + "=" + value}
			call, err := settings.Parse(env)
			run, runErr := settings.ParseRun(env)
			vector := map[string]any{"name": c.name, "value": value, "read": []any{call.Mode == settings.Off, call.Strict, call.RuntimeDir, run.SSH}}
			if err = errors.Join(err, runErr); err != nil {
				vector["read"] = err.Error()
			}
			vectors = append(vectors, vector)
		}
	}
	return vectors
}

// directoryVectors are for a task that runs in /usr.
// payloadVectors have a script's padding apart from its text, to keep the file small.
func payloadVectors() (vectors []map[string]any) {
	const mark = "\n_ANSIBALLZ_WRAPPER = True\n"
	add := func(padding int, text string) {
		vector := map[string]any{"padding": padding, "text": text, "names": nil}
		if p, err := ansiballz.Parse([]byte(strings.Repeat("#", padding) + text)); !errors.Is(err, ansiballz.ErrNotWrapper) {
			vector["names"] = []string{p.Collection(), p.Module()}
		}
		vectors = append(vectors, vector)
	}
	for _, fqn := range []string{"ansible.modules.ping", "ansible.legacy.my-own", "ansible_collections.a_b.c1.plugins.modules.deep.d", "ansible_collections.a.b"} {
		add(1, mark+"module_fqn='"+fqn+"',\nparams='{\"x\": \" runpy.run_module(mod_name=\\'ansible_collections.x.y.z\\'\"}',\n")
		add(1, mark+"    runpy.run_module(mod_name='"+fqn+"', init_globals=None)\n")
	}
	add(0, "")
	add(0, mark[1:])
	add(1, "x = '"+mark[1:])
	add(ansiballz.HeadSize-len(mark)+1, mark)
	add(ansiballz.HeadSize-len(mark)+2, mark)
	return vectors
}
