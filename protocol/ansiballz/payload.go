// Package ansiballz recognises the self-extracting scripts in which Ansible
// sends a module, and takes them apart without running them.
//
// A script is recognised only if, with comments and per-task values blanked,
// it is letter for letter a wrapper whose behaviour the worker reproduces.
package ansiballz

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// Builtin is the collection of core's own modules and of those in library/.
const Builtin = "ansible.builtin"

// HeadSize is how much of a script IsWrapper needs.
const HeadSize = 4096

// ErrNotWrapper means that the script is no module payload at all.
var ErrNotWrapper = errors.New("not an AnsiballZ payload")

// A Payload is the parts of one wrapper. Its slices may alias the script.
type Payload struct {
	FQN     string // the Python module to run
	Params  []byte // the task's arguments as JSON; opaque and secret
	Zip     []byte // base64
	Profile string // the serialisation profile; empty before core 2.19
	Secrets []byte // a Python list of strings to mask; nil before core 2.22
	NoFile  uint64 // the soft limit on open files to set; 0 leaves it
}

// Collection names the daemon that serves p.
func (p *Payload) Collection() string {
	if parts := strings.SplitN(p.FQN, ".", 4); len(parts) == 4 && parts[0] == "ansible_collections" {
		return parts[1] + "." + parts[2]
	}
	return Builtin
}

// Module is the name by which a playbook would call p.
func (p *Payload) Module() string {
	return p.Collection() + "." + p.FQN[strings.LastIndexByte(p.FQN, '.')+1:]
}

// IsWrapper reports whether a script that starts with head claims to be a payload.
func IsWrapper(head []byte) bool {
	return bytes.Contains(head[:min(len(head), HeadSize)], []byte("\n_ANSIBALLZ_WRAPPER = True"))
}

// Parse takes script apart. Its errors never quote arguments. With any error
// but ErrNotWrapper the payload is still returned, for whatever names it holds.
func Parse(script []byte) (*Payload, error) {
	inStub := IsStub(script)
	if inStub {
		script = literalOf(script)
	}
	if !IsWrapper(script) {
		return nil, ErrNotWrapper
	}
	p := new(Payload)
	shape := sha256.New()
	for line := range bytes.Lines(script) {
		if inStub {
			line = outOfLiteral(line)
		}
		line = bytes.TrimRight(line, " \n")
		text := bytes.TrimLeft(line, " ")
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		fixed, err := p.take(text)
		if err != nil {
			return p, err
		}
		shape.Write(line[:len(line)-len(text)])
		shape.Write(fixed)
		shape.Write([]byte{'\n'})
	}
	if id := hex.EncodeToString(shape.Sum(nil)[:12]); !knownShape(id) {
		return p, fmt.Errorf("unknown AnsiballZ wrapper (shape %s): this ansible-core release, or its coverage or debugger mode, is not supported", id)
	}
	if !validFQN(p.FQN) {
		return p, errors.New("the module's name is not a plain dotted name")
	}
	return p, nil
}

func validFQN(fqn string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	for part := range strings.SplitSeq(fqn, ".") {
		if part == "" || strings.Trim(part, letters) != "" {
			return false
		}
	}
	return len(fqn) <= 1024
}
