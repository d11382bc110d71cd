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

// literalOf returns a stub's payload, still escaped.
func literalOf(stub []byte) []byte {
	_, literal, _ := bytes.Cut(stub, []byte(stubOpening))
	literal, _, _ = bytes.Cut(literal, []byte(stubClosing))
	return literal
}

// outOfLiteral unescapes one line of it. The zip's line, which is most of a payload, seldom needs a copy.
func outOfLiteral(line []byte) []byte {
	if bytes.IndexByte(line, '\\') < 0 {
		return line
	}
	plain := make([]byte, 0, len(line))
	for { // only a backslash or a quote is ever escaped
		before, after, found := bytes.Cut(line, []byte(`\`))
		if plain = append(plain, before...); !found || len(after) == 0 {
			return plain
		}
		plain, line = append(plain, after[0]), after[1:]
	}
}
