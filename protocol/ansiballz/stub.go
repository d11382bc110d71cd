package ansiballz

import (
	"bytes"
	"slices"
	"strings"
)

// The hook's stub holds a payload as a literal between these; see plugin_utils/command/stub.py.
const (
	stubOpening = "\n_TURBOD_PAYLOAD = \"\"\"\\\n"
	stubClosing = "\"\"\"  # _TURBOD_PAYLOAD\n"
)

// IsStub reports whether a script that starts with head holds its payload in the hook's stub.
func IsStub(head []byte) bool {
	return bytes.Contains(head[:min(len(head), HeadSize)], []byte(stubOpening))
}

// InStub returns a stub that holds payload, and then runs the Python of body.
func InStub(payload []byte, body string) []byte {
	shebang, _, _ := bytes.Cut(payload, []byte("\n"))
	literal := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(string(payload))
	return slices.Concat(shebang, []byte("\n# -*- coding: utf-8 -*-"+stubOpening+literal+"\n"+stubClosing+body))
}

// outOfStub returns script itself unless it is a stub.
func outOfStub(script []byte) []byte {
	if !IsStub(script) {
		return script
	}
	_, literal, _ := bytes.Cut(script, []byte(stubOpening))
	literal, _, _ = bytes.Cut(literal, []byte(stubClosing))
	payload := make([]byte, 0, len(literal))
	for { // only a backslash or a quote is ever escaped
		before, after, found := bytes.Cut(literal, []byte(`\`))
		if payload = append(payload, before...); !found || len(after) == 0 {
			return payload
		}
		payload, literal = append(payload, after[0]), after[1:]
	}
}
