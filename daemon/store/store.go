// Package store keeps the code of the payloads that a daemon has seen.
//
// Code is named by its files' names and contents, so edited code is simply
// other code. Each zip is kept whole under a name of our own: no entry's name
// ever reaches the file system.
package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"turbod/protocol/ansiballz"
	"turbod/protocol/room"
)

// Limits on what is kept while no call uses it.
const (
	maxCodes     = 128
	maxBytes     = 64 << 20
	maxAliases   = 4  // zips of one code differ in their timestamps, once per Ansible run
	flushEvicted = 64 // evictions after which the workers' bytecode cache starts afresh
)

// bytecodeFactor is the room that a zip takes once workers have compiled it, in its own size.
const bytecodeFactor = 8

// Code is one set of files with the module to run. Its exported fields never change.
type Code struct {
	Contents
	Path string // the zip

	size     int
	aliases  []digest
	pins     int
	lastUsed uint64
}

type digest = [sha256.Size]byte

// A Store is safe for concurrent use.
type Store struct {
	dir      string
	bytecode string
	reading  singleflight.Group
	surveys  surveys

	mu      sync.Mutex
	byZip   map[digest]*Code
	byID    map[string]*Code
	bytes   int
	clock   uint64
	evicted int
}

// New makes a store in home, a daemon's own directory.
func New(home string) (*Store, error) {
	s := &Store{
		dir:      filepath.Join(home, "code"),
		bytecode: filepath.Join(home, "bytecode"),
		byZip:    map[digest]*Code{},
		byID:     map[string]*Code{},
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, err
	}
	return s, os.Mkdir(s.bytecode, 0o700)
}

// Put returns p's code, which stays on disk until it is released.
func (s *Store) Put(p *ansiballz.Payload) (*Code, error) {
	hash := sha256.New()
	hash.Write([]byte(p.FQN + "\x00"))
	hash.Write(p.Zip)
	alias := digest(hash.Sum(nil))
	if code := s.pinKnown(alias); code != nil {
		return code, nil
	}

	type unpacked struct {
		Contents
		zip []byte
	}
	shared, err, _ := s.reading.Do(string(alias[:]), func() (any, error) {
		zip, err := base64.StdEncoding.AppendDecode(nil, p.Zip)
		if err != nil {
			return nil, err
		}
		contents, err := s.surveys.read(p.FQN, zip)
		return unpacked{contents, zip}, err
	})
	if err != nil {
		return nil, fmt.Errorf("the payload's zip: %w", err)
	}
	read := shared.(unpacked)
	code, err := s.add(alias, p.FQN, read.Contents, read.zip)
	if err != nil {
		return nil, fmt.Errorf("store the payload: %w", err)
	}
	return code, nil
}

// Release undoes one Put.
func (s *Store) Release(code *Code) {
	s.mu.Lock()
	defer s.mu.Unlock()
	code.pins--
	s.evict(maxCodes)
}

// Empty deletes all that no call uses.
func (s *Store) Empty() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evict(0)
	s.flushBytecode()
}

// Close deletes the stored code. No call may be running.
func (s *Store) Close() { _ = os.RemoveAll(s.dir) } // what is left goes with the daemon's directory

func (s *Store) pinKnown(alias digest) *Code {
	s.mu.Lock()
	defer s.mu.Unlock()
	code := s.byZip[alias]
	if code == nil || !exists(code.Path) { // a cleaner of /tmp may have been here
		return nil
	}
	return s.pin(code)
}

func (s *Store) pin(code *Code) *Code {
	s.clock++
	code.pins, code.lastUsed = code.pins+1, s.clock
	return code
}

func (s *Store) add(alias digest, fqn string, contents Contents, zip []byte) (*Code, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	code := s.byID[contents.ID]
	if code == nil {
		// The same path whenever this code is stored, since a template may outlive
		// its eviction. Modules see it, so it ends as Ansible's would.
		name := fqn[strings.LastIndexByte(fqn, '.')+1:]
		name = fmt.Sprintf("ansible_%.100s_%s_payload.zip", name, contents.ID)
		code = &Code{Contents: contents, Path: filepath.Join(s.dir, name), size: len(zip)}
	}
	if !exists(code.Path) {
		if err := room.MayWrite(s.dir, bytecodeFactor*len(zip)); err != nil {
			return nil, err
		}
		if err := os.WriteFile(code.Path, zip, 0o600); err != nil {
			_ = os.Remove(code.Path)
			return nil, err
		}
	}
	if s.byID[code.ID] == nil {
		s.byID[code.ID] = code
		s.bytes += code.size
	}
	if s.byZip[alias] == nil {
		s.byZip[alias] = code
		if code.aliases = append(code.aliases, alias); len(code.aliases) > maxAliases {
			delete(s.byZip, code.aliases[0])
			code.aliases = code.aliases[1:]
		}
	}
	return s.pin(code), nil
}

// evict removes unused code, least recently used first, until the limits hold.
func (s *Store) evict(limit int) {
	for len(s.byID) > limit || s.bytes > maxBytes {
		var oldest *Code
		for _, code := range s.byID {
			if code.pins == 0 && (oldest == nil || code.lastUsed < oldest.lastUsed) {
				oldest = code
			}
		}
		if oldest == nil {
			return
		}
		delete(s.byID, oldest.ID)
		for _, alias := range oldest.aliases {
			delete(s.byZip, alias)
		}
		s.bytes -= oldest.size
		_ = os.Remove(oldest.Path)
		if s.evicted++; s.evicted%flushEvicted == 0 {
			s.flushBytecode()
		}
	}
}

func (s *Store) flushBytecode() {
	_ = os.RemoveAll(s.bytecode)
	_ = os.Mkdir(s.bytecode, 0o700) // workers do without it if they must
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
