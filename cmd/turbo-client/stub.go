//go:build linux && !portable

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"turbod/collection"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
)

// An interpreter that is a script may do anything around its Python. So it runs as it would cold,
// and is given the payload in the hook's stub. The Python that it starts then becomes a client again.

var errScript = protocol.Coded(protocol.CodeInterpreterScript,
	errors.New("the interpreter is a script, and what it starts cannot hand the task to turbod"))

// putInStub changes the script, and its file if it has one.
func (s *script) putInStub(run string, strict bool) error {
	client, err := os.Executable()
	if err != nil {
		return errScript
	}
	var told []string
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TURBO_RUN_") && name != unblockVariable {
			told = append(told, literal(name)+":"+literal(value))
		}
	}
	var note bytes.Buffer
	_ = protocol.NewConn(&note).Write(protocol.KindNote, protocol.Note{Run: run, Kind: protocol.NoteCold, Code: protocol.CodeInterpreterScript, Reason: errScript.Error()}, nil)
	var failure []byte
	if strict {
		failure = failedResult(strictError(errScript))
	}
	socket, _, _ := strings.Cut(run, "/")
	stub := ansiballz.InStub(s.text, fmt.Sprintf("%s_turbod_run(_TURBOD_PAYLOAD, %s, {%s}, %s, {'': (%s, %q)})\n",
		collection.StubBody, literal(client), strings.Join(told, ","), literal("\x00"+socket), literal(note.String()), failure))

	if !s.fromStdin {
		// The same file, since the script may hand its name to another user. Only a task's own will do.
		if !strings.HasPrefix(filepath.Base(filepath.Dir(os.Args[1])), "ansible-tmp-") {
			return errScript
		}
		file, err := os.OpenFile(os.Args[1], os.O_WRONLY, 0)
		if err != nil {
			return errScript
		}
		defer func() { _ = file.Close() }()
		if _, err := file.Write(stub); err != nil {
			_, _ = file.WriteAt(s.text, 0)
			_ = file.Truncate(int64(len(s.text)))
			return errScript
		}
	}
	s.text = stub
	return nil
}

// literal returns text as Python's bytes.
func literal(text string) string {
	var b strings.Builder
	for _, char := range []byte(text) {
		fmt.Fprintf(&b, `\x%02x`, char)
	}
	return "b'" + b.String() + "'"
}
