package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
)

func header(version byte, body, data uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{version, byte(KindCall)}, body), data)
}

func TestFramesKeepBodyAndData(t *testing.T) {
	var wire bytes.Buffer
	conn := NewConn(&wire)
	sent := Call{Build: "1", Python: "/a b/python", Env: []string{"A=\xff\n", "B="}}
	big := bytes.Repeat([]byte("xyz"), readStep)
	require.NoError(t, conn.Write(KindCall, sent, big))
	require.NoError(t, conn.Write(KindCommit, nil, nil))

	frame, err := conn.Read()
	require.NoError(t, err)
	var got Call
	require.NoError(t, frame.Decode(&got))
	assert.Equal(t, sent, got)
	assert.True(t, bytes.Equal(big, frame.Data))
	frame, err = conn.Read()
	require.NoError(t, err)
	assert.Equal(t, KindCommit, frame.Kind)
	_, err = conn.Read()
	assert.ErrorIs(t, err, io.EOF)
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	body, err := msgpack.Marshal(map[string]any{"code": 3, "from_the_future": []any{1.5, nil, map[string]int{"a": -70000}}})
	require.NoError(t, err)
	var exit Exit
	require.NoError(t, Frame{Body: body}.Decode(&exit))
	assert.Equal(t, Exit{Code: 3}, exit)
}

func TestHeadersAreRefused(t *testing.T) {
	for want, wire := range map[string][]byte{
		"protocol version 2": header(2, 0, 0),
		"limit of 4 MiB":     header(Version, MaxBody+1, 0),
		"limit of 64 MiB":    header(Version, 0, 1<<32-1),
	} {
		_, err := NewConn(bytes.NewBuffer(wire)).Read()
		assert.ErrorIs(t, err, ErrRefused)
		assert.ErrorContains(t, err, want)
	}
}

func TestMemoryFollowsTheBytesThatArrive(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := NewConn(bytes.NewBuffer(header(Version, 0, MaxData))).Read()
	runtime.ReadMemStats(&after)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(MaxData/8))
}

func TestBodiesAreRefused(t *testing.T) {
	many := append([]byte{0xdd, 0, 4, 0, 0}, make([]byte, 1<<18)...)
	for name, c := range map[string]struct {
		body []byte
		want string
	}{
		"empty":         {nil, "ends inside"},
		"long string":   {[]byte{0xdb, 4, 0, 0, 0}, "ends inside"},
		"long array":    {[]byte{0xdd, 0xff, 0xff, 0xff, 0xff}, "ends inside"},
		"cut length":    {[]byte{0xdf, 0}, "ends inside"},
		"deep":          {append(bytes.Repeat([]byte{0x91}, 1<<20), 0), "nests deeper"},
		"many":          {many, "more than"},
		"extension":     {[]byte{0xd4, 0, 0}, "no message has"},
		"trailing byte": {[]byte{0x80, 0}, "after its value"},
	} {
		err := Frame{Body: c.body}.Decode(new(Call))
		assert.ErrorIs(t, err, ErrRefused, name)
		assert.ErrorContains(t, err, c.want, name)
	}
}

// Whatever passes our check must be exactly one value to the real decoder.
func FuzzRead(f *testing.F) {
	for _, body := range []any{Call{Env: []string{"A=b"}}, Exit{Code: 300}, Status{Events: []Event{{}}}} {
		var wire bytes.Buffer
		require.NoError(f, NewConn(&wire).Write(KindCall, body, []byte("data")))
		f.Add(wire.Bytes())
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		frame, err := NewConn(bytes.NewBuffer(wire)).Read()
		if err != nil {
			return
		}
		require.LessOrEqual(t, headerSize+len(frame.Body)+len(frame.Data), len(wire))
		for _, into := range []any{new(Call), new(Status), new(Exit)} {
			if err := frame.Decode(into); err != nil {
				require.True(t, errors.Is(err, ErrRefused))
			}
		}
		if checkBody(frame.Body) == nil {
			rest := bytes.NewReader(frame.Body)
			require.NoError(t, msgpack.NewDecoder(rest).Skip())
			require.Zero(t, rest.Len())
		}
	})
}
