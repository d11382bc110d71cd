package protocol

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite testdata/vectors.json")

// The connection plugin writes and reads frames in Python. test/run holds it to
// the file that this test holds Go to.
func TestVectorsAreCurrent(t *testing.T) {
	type vector struct {
		Name  string `json:"name"`
		Body  any    `json:"body"`
		Data  string `json:"data"`
		Frame string `json:"frame"`
	}
	var frames []vector
	add := func(name string, kind Kind, body any, data string) {
		var wire bytes.Buffer
		require.NoError(t, NewConn(&wire).Write(kind, body, []byte(data)))
		frames = append(frames, vector{name, body, data, hex.EncodeToString(wire.Bytes())})
	}
	sized := func(size int) string { return "A=" + strings.Repeat("x", size-2) }
	add("CALL", KindCall, Call{Python: "/p", Env: []string{}}, "")
	add("CALL", KindCall, Call{Build: "1.2.3", Python: "/usr/bin/python3", Cwd: "/srv/é", Env: []string{"A='\"\n$", sized(31), sized(32), sized(255), sized(256)}}, "payload")
	add("CALL", KindCall, Call{Python: "/p", Env: slices.Repeat([]string{"A="}, 16)}, "")
	add("CALL", KindCall, Call{Python: "/p", Env: []string{}, Run: "turbod-run-a/b"}, "")
	add("NOTE", KindNote, Note{Run: "turbod-run-a/b", Kind: NoteCold, Code: CodeModeOff, Reason: "é"}, "")
	add("DETACH", KindDetach, nil, "")
	add("DECLINE", KindDecline, Decline{Reason: "no", Code: CodeQueueFull}, "")
	add("WAIT", KindWait, nil, "")
	add("OFFER", KindOffer, nil, "")
	add("DECLINE", KindDecline, Decline{Reason: "the daemon is draining", Retry: true}, "")
	add("COMMIT", KindCommit, nil, "")
	add("SIGNAL", KindSignal, Signal{Number: 15}, "")
	add("STDOUT", KindStdout, nil, "{}\n")
	add("STDERR", KindStderr, nil, "warning")
	for _, exit := range []Exit{{}, {Code: 127}, {Code: 255}, {Code: -1}, {Signal: 9}, {Error: sized(32)}, {Error: sized(256)}} {
		add("EXIT", KindExit, exit, "")
	}
	text, err := json.MarshalIndent(map[string]any{
		"constants": map[string]any{"VERSION": Version, "MAX_BODY": MaxBody, "MAX_DATA": MaxData, "PATIENCE": Patience.Seconds()},
		"frames":    frames,
	}, "", " ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("testdata/vectors.json", append(text, '\n'), 0o644))
	}
	stored, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(stored), "run go test ./protocol -run Vectors -update, and bring the plugin's wire.py along")
}
