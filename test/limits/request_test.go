package limits

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/daemon/store"
	"turbod/protocol"
	"turbod/test/harness"
)

// Caps on a daemon that is sent more than it accepts. The first is the kernel's to enforce.
const (
	memoryCap = 192 << 20 // of address space that it may write to
	cpuCap    = 2 * time.Second
)

// capped returns a box with a warm daemon, which must live through the test within the caps, and
// then still serve a call.
func capped(t *testing.T) *box { return cappedAt(t, cpuCap) }

func cappedAt(t *testing.T, cpu time.Duration) *box {
	b := newBox(t)
	b.runsWarm(payload(t))
	daemon := b.daemon()
	setLimit(t, daemon, unix.RLIMIT_DATA, memoryCap)
	before := cpuTime(t, daemon)
	t.Cleanup(func() {
		used := cpuTime(t, daemon) - before
		t.Logf("the daemon used %s of CPU and at most %.0f MiB", used.Round(time.Millisecond), peakMemory(t, daemon))
		assert.Less(t, used, cpu)
		b.WaitFor("a warm call", func() bool { return b.succeeds(b.start(payload(t))) })
		assert.Equal(t, daemon, b.daemon())
	})
	return b
}

func header(version byte, body, data int) []byte {
	head := binary.BigEndian.AppendUint32([]byte{version, byte(protocol.KindCall)}, uint32(body))
	return binary.BigEndian.AppendUint32(head, uint32(data))
}

func (l line) send(raw []byte) line {
	_, err := l.socket.Write(raw)
	require.NoError(l.b.t, err)
	return l
}

// withField returns a call whose body has one field, which the daemon does not know.
func withField(value ...[]byte) []byte {
	body := append([]byte("\x81\xa1x"), bytes.Join(value, nil)...)
	return append(header(protocol.Version, len(body), 0), body...)
}

func TestFramesPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	const null, arrayOfOne, array32, string32 = 0xc0, 0x91, 0xdd, 0xdb
	nested := func(levels int) []byte { return withField(bytes.Repeat([]byte{arrayOfOne}, levels-1), []byte{null}) }
	values := func(count int) []byte {
		count -= 3 // the map, its key and the array
		return withField(binary.BigEndian.AppendUint32([]byte{array32}, uint32(count)), bytes.Repeat([]byte{null}, count))
	}
	const withinLimits = "the client is build"
	b := capped(t)
	for name, c := range map[string]struct {
		frame  []byte
		reason string
	}{
		"another version":    {header(protocol.Version+1, 0, 0), "protocol version 2, not 1"},
		"body":               {header(protocol.Version, protocol.MaxBody+1, 0), "over the limit of 4 MiB"},
		"data":               {header(protocol.Version, 0, protocol.MaxData+1), "over the limit of 64 MiB"},
		"sizes that wrap":    {header(protocol.Version, 1, 1<<32-1), "over the limit of 64 MiB"},
		"deepest":            {nested(protocol.MaxDepth), withinLimits},
		"too deep":           {nested(protocol.MaxDepth + 1), "deeper than 8 levels"},
		"a million levels":   {nested(1 << 20), "deeper than 8 levels"},
		"most values":        {values(protocol.MaxElements), withinLimits},
		"too many values":    {values(protocol.MaxElements + 1), "more than 131072 values"},
		"an array that lies": {withField([]byte{array32, 0xff, 0xff, 0xff, 0xff}), "ends inside a value"},
		"a string that lies": {withField([]byte{string32, 0xff, 0xff, 0xff, 0xff}), "ends inside a value"},
	} {
		assert.Contains(t, b.connect().send(c.frame).refusal(), c.reason, name)
	}
}

func TestOnlyTheRequestMayBeLarge(t *testing.T) {
	t.Parallel()
	b := capped(t)
	l := b.connect().ask(payload(t))
	require.Equal(t, protocol.KindOffer, l.answer().Kind)
	_, err := l.send(header(protocol.Version, 0, protocol.MaxData)).Read()
	assert.ErrorContains(t, err, "EOF")
	assert.Empty(t, b.takeRuns())
}

func TestZipsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	b := capped(t)
	// Both of these run cold, since Python reads only the entries that it imports.
	b.runsCold(payload(t, files(store.MaxFiles+1-len(probeFiles), "")), "more than 10000 files")
	b.runsCold(payload(t, zeros(1024, 1<<30)), "unzips to more than 128 MiB")

	// The second entry claims the bytes of the first as well.
	overlap := []addition{raw(zip.FileHeader{Name: "a", CompressedSize64: 1 << 20}, nil), file("b", strings.Repeat("x", 1<<20))}
	for reason, additions := range map[string][]addition{
		"unzips to more than 128 MiB":   {zeros(128, store.MaxUnzipped)},
		`"zeros": zip: not a valid zip`: {zeros(1024, 100)},
		"entries overlap":               overlap,
	} {
		assert.Contains(t, b.connect().ask(payload(t, additions...)).refusal(), reason)
	}
}

func TestPayloadsAtTheLimitsRunWarm(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.runsWarm(payload(t, files(store.MaxFiles-len(probeFiles), "")))
	usual := payload(t)
	b.runsWarm(append(usual, bytes.Repeat([]byte("#"), protocol.MaxData-len(usual))...))
}

func TestNoZipEntryLandsOutsideTheStore(t *testing.T) {
	t.Parallel()
	b := capped(t)
	// The store is three levels down, so each of these would land in the sandbox.
	for _, name := range []string{"../escaped", "../../../escaped", "ansible/../../../../escaped", b.Work + "/escaped", "ansible/modules/probe.py"} {
		assert.Contains(t, b.connect().ask(payload(t, file(name, "x"))).refusal(), "unsafe or repeated", name)
	}
	link := func(w *zip.Writer) error {
		header := &zip.FileHeader{Name: "link"}
		header.SetMode(fs.ModeSymlink | 0o777)
		entry, err := w.CreateHeader(header)
		if err == nil {
			_, err = entry.Write([]byte(b.Work))
		}
		return err
	}
	b.runsWarm(payload(t, link, file("link/escaped", "x"), file(`..\..\escaped`, "x")))

	require.NoError(t, filepath.WalkDir(b.Dir, func(path string, _ fs.DirEntry, err error) error {
		assert.NotContains(t, path, "escaped")
		if errors.Is(err, fs.ErrPermission) { // a daemon has one directory that only root can read or write
			return nil
		}
		return err
	}))
}

func TestAnOversizedRealPayloadRunsCold(t *testing.T) {
	t.Parallel()
	measure := harness.Env(t, "new").Payload(t, harness.Module{Name: "measure", Source: `
import json, os
from ansible.module_utils.basic import _load_params
print(json.dumps({"pid": os.getpid(), "size": len(_load_params()["data"])}))
raise SystemExit
`})
	before, after, _ := strings.Cut(measure.Text(harness.Args{"data": "@data@"}), "@data@")
	text := []byte(before + strings.Repeat("x", protocol.MaxData) + after)

	b := newBox(t)
	b.Setenv("TURBO_PYTHON", measure.Env.Python)
	client := b.start(text)
	assert.Equal(t, map[string]any{"pid": float64(client.PID), "size": float64(protocol.MaxData)}, client.Wait().JSON(t))
	assert.Contains(t, b.Read(b.place.Log()), "over the limit of 64 MiB")
	assert.Empty(t, b.Daemons())
}
