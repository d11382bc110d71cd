package wire

import (
	"archive/zip"
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"turbod/collection"
	"turbod/protocol"
)

const fileSize = 20 << 10

// payload has one incompressible file for each letter of files.
func payload(files, params string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range files {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: string(name) + ".py"}) // stored, which is quicker
		content := make([]byte, fileSize)
		_, _ = rand.NewChaCha8([32]byte{byte(name)}).Read(content)
		_, _ = file.Write(content)
	}
	_ = w.Close()
	return collection.Wrap("ansible.modules.test", archive.Bytes(), `{"value": "`+params+`"}`)
}

type pair struct {
	packer   Packer
	unpacker Unpacker
}

// carry returns how many bytes the contents took on the wire.
func (p *pair) carry(t require.TestingT, file, stdin []byte) int {
	sent := Request{Chores: []Chore{{Op: OpWrite, Content: Content{Bytes: file}}}, Stdin: Content{Bytes: stdin}}
	var stream bytes.Buffer
	conn := protocol.NewConn(&stream)
	data := p.packer.Pack(&sent)
	require.NoError(t, conn.Write(KindRequest, &sent, data))
	size := stream.Len()

	var got Request
	frame, err := conn.Read()
	require.NoError(t, err)
	require.NoError(t, frame.Decode(&got))
	require.NoError(t, p.unpacker.Unpack(&got, frame.Data))
	require.True(t, bytes.Equal(file, got.Chores[0].Content.Bytes) && bytes.Equal(stdin, got.Stdin.Bytes), "the contents changed")
	return size
}

func TestNoCodeTravelsTwice(t *testing.T) {
	var p pair
	assert.Greater(t, p.carry(t, payload("abc", "first"), nil), 3*fileSize)
	assert.Less(t, p.carry(t, nil, payload("abc", "second")), 400, "the same module")
	assert.InDelta(t, fileSize, p.carry(t, payload("dab", "third"), nil), 2000, "another module with one new file")
}

// announcing adds the comment by which script announces other's module.
func TestArgumentsAreNotKept(t *testing.T) {
	var p pair
	secret := strings.Repeat("hunter2", 100)
	p.carry(t, payload("ab", secret), []byte(secret))
	require.NotEmpty(t, p.unpacker.kept)
	for _, kept := range p.unpacker.kept {
		assert.NotContains(t, string(kept), "hunter2")
	}
}

func TestAFullDictionaryStartsAgain(t *testing.T) {
	var p pair
	p.carry(t, payload("abc", ""), nil)
	kept := len(p.unpacker.kept)
	p.packer.size = maxDictionary + 1
	assert.Greater(t, p.carry(t, payload("abc", ""), nil), 3*fileSize)
	assert.Len(t, p.unpacker.kept, kept)
}

func TestAnyContentArrivesUnchanged(t *testing.T) {
	content := rapid.Custom(func(t *rapid.T) []byte {
		text := payload(rapid.StringMatching("[a-d]{0,3}").Draw(t, "files"), rapid.StringMatching("[a-z']{0,200}").Draw(t, "params"))
		if rapid.Bool().Draw(t, "damaged") {
			text[rapid.IntRange(0, len(text)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("A/=\r\n'")).Draw(t, "with")
		}
		return text
	})
	rapid.Check(t, func(t *rapid.T) {
		var p pair
		for range 3 {
			p.carry(t, content.Draw(t, "file"), rapid.OneOf(content, rapid.SliceOf(rapid.Byte())).Draw(t, "stdin"))
		}
	})
}
