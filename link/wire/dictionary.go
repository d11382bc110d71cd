package wire

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"

	"turbod/protocol/ansiballz"
)

const (
	maxDictionary = 32 << 20 // bytes that an agent keeps, give or take one request
	minKept       = 96       // less is not worth a number
	maxZipParts   = 8192     // keeps a Request within protocol.MaxElements
)

var errBadContent = errors.New("a request's content does not match its data")

// A Content is a file's bytes: the next Size bytes of the frame's data, or else its Pieces.
type Content struct {
	Size   int     `json:"size,omitempty"`
	Pieces []Piece `json:"pieces,omitempty"`

	Bytes []byte `json:"-"`
}

// IsZero keeps an empty Content off the wire.
func (c Content) IsZero() bool { return c.Size == 0 && len(c.Pieces) == 0 }

// A Piece is a kept piece, the base64 of other pieces, or the next Size bytes of the data.
type Piece struct {
	Kept   int     `json:"k,omitempty"` // counts from 1, in the order in which they were kept
	Base64 []Piece `json:"b,omitempty"`
	Size   int     `json:"n,omitempty"`
	Keep   bool    `json:"p,omitempty"`
}

// A Packer replaces the code that a link has carried before by its number. It holds digests only,
// so it cannot pass one task's bytes to another.
type Packer struct {
	numbers map[[16]byte]int
	size    int
	data    []byte
}

// Pack turns the Bytes of r's contents into pieces, and returns the frame's data. The agent must
// get every packed request, in order.
func (p *Packer) Pack(r *Request) []byte {
	if r.Forget = p.size > maxDictionary; r.Forget || p.numbers == nil {
		*p = Packer{numbers: map[[16]byte]int{}}
	}
	for _, content := range r.Contents() {
		*content = p.content(content.Bytes)
	}
	data := p.data
	p.data = nil
	return data
}

// taskLines start the lines of a wrapper that differ from task to task.
var taskLines = []string{"params=", "secrets=", "date_time=", "ANSIBALLZ_PARAMS = ", "zinfo.date_time = "}

func (p *Packer) content(text []byte) Content {
	payload, err := ansiballz.Parse(text)
	if err != nil || len(payload.Zip) == 0 {
		return Content{Size: p.literal(text).Size}
	}
	before, after, _ := bytes.Cut(text, payload.Zip)
	return Content{Pieces: slices.Concat(p.wrapper(before), []Piece{p.code(payload.Zip, p.archive)}, p.wrapper(after))}
}

func (p *Packer) wrapper(text []byte) (pieces []Piece) {
	start, end := 0, 0
	for line := range bytes.Lines(text) {
		words := bytes.TrimLeft(line, " ")
		if slices.ContainsFunc(taskLines, func(prefix string) bool { return bytes.HasPrefix(words, []byte(prefix)) }) {
			pieces = append(pieces, p.code(text[start:end], p.literal), p.literal(line))
			start = end + len(line)
		}
		end += len(line)
	}
	return append(pieces, p.code(text[start:], p.literal))
}

// archive sends a zip file by file, because modules share most of theirs.
func (p *Packer) archive(encoded []byte) Piece {
	raw, err := base64.StdEncoding.Strict().AppendDecode(nil, encoded)
	if err != nil || base64.StdEncoding.EncodedLen(len(raw)) != len(encoded) {
		return p.literal(encoded)
	}
	files, err := zip.NewReader(bytes.NewReader(raw), int64(len(raw)))
	if err != nil || 2*len(files.File) > maxZipParts {
		return p.literal(encoded)
	}
	var pieces []Piece
	done := uint64(0)
	for _, file := range files.File {
		offset, err := file.DataOffset()
		start, size, total := uint64(offset), file.CompressedSize64, uint64(len(raw))
		if err == nil && size >= minKept && start >= done && start <= total && size <= total-start {
			pieces = append(pieces, p.literal(raw[done:start]), p.code(raw[start:start+size], p.literal))
			done = start + size
		}
	}
	return Piece{Base64: append(pieces, p.literal(raw[done:]))}
}

func (p *Packer) literal(text []byte) Piece {
	p.data = append(p.data, text...)
	return Piece{Size: len(text)}
}

// code returns text's number, or else sends it by spell and has it kept.
func (p *Packer) code(text []byte, spell func([]byte) Piece) Piece {
	if len(text) < minKept {
		return p.literal(text)
	}
	sum := sha256.Sum256(text)
	digest := [16]byte(sum[:])
	if number, known := p.numbers[digest]; known {
		return Piece{Kept: number}
	}
	piece := spell(text)
	piece.Keep = true
	p.size += len(text)
	p.numbers[digest] = len(p.numbers) + 1
	return piece
}

// An Unpacker undoes a Packer. It also reads a task's request, which has no pieces.
type Unpacker struct {
	kept [][]byte
	data []byte
}

// Unpack fills in the Bytes of r's contents.
func (u *Unpacker) Unpack(r *Request, data []byte) (err error) {
	if r.Forget {
		u.kept = nil
	}
	u.data = data
	defer func() { u.data = nil }()
	for _, content := range r.Contents() {
		if content.Pieces == nil {
			content.Bytes, err = u.piece(Piece{Size: content.Size})
		} else {
			content.Bytes, err = u.join(content.Pieces)
		}
		if err != nil {
			return err
		}
	}
	if len(u.data) > 0 {
		return errBadContent
	}
	return nil
}

func (u *Unpacker) join(pieces []Piece) (_ []byte, err error) {
	parts := make([][]byte, len(pieces))
	for i, piece := range pieces {
		if parts[i], err = u.piece(piece); err != nil {
			return nil, err
		}
	}
	return bytes.Join(parts, nil), nil
}

func (u *Unpacker) piece(piece Piece) (text []byte, err error) {
	switch {
	case piece.Kept < 0 || piece.Kept > len(u.kept) || piece.Size < 0 || piece.Size > len(u.data):
		return nil, errBadContent
	case piece.Kept > 0:
		text = u.kept[piece.Kept-1]
	case piece.Base64 != nil:
		if text, err = u.join(piece.Base64); err != nil {
			return nil, err
		}
		text = base64.StdEncoding.AppendEncode(nil, text)
	default:
		text, u.data = u.data[:piece.Size], u.data[piece.Size:]
	}
	if piece.Keep {
		u.kept = append(u.kept, bytes.Clone(text)) // the data holds arguments too
	}
	return text, nil
}
