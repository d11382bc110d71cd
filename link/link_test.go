package link

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/link/wire"
	"turbod/protocol"
)

func frame(kind protocol.Kind, body any, data []byte) []byte {
	var stream bytes.Buffer
	_ = protocol.NewConn(&stream).Write(kind, body, data)
	return stream.Bytes()
}

var hello = frame(wire.KindHello, wire.Hello{Client: "/client"}, nil)

// A rig is a link whose agent is the test, and a task that uses it.
type rig struct {
	link    *link
	agent   net.Conn
	ended   chan error
	task    *task
	printed bytes.Buffer
	notes   []protocol.Note
}

func newRig(t testing.TB, hostAnswers bool) *rig {
	ours, theirs := net.Pipe()
	r := &rig{agent: theirs, ended: make(chan error, 1)}
	go func() { _, _ = theirs.Write(hello) }()
	var err error
	r.link, err = openLink(context.Background(), linkConfig{
		stream: ours, idleTimeout: time.Minute,
		hostAnswers: func(context.Context) bool { return hostAnswers },
		note:        func(note protocol.Note) { r.notes = append(r.notes, note) },
	})
	require.NoError(t, err)
	r.task = &task{Conn: protocol.NewConn(&r.printed), link: r.link}
	var running sync.WaitGroup
	running.Go(func() { r.ended <- r.link.run() })
	t.Cleanup(func() {
		_ = theirs.Close()
		running.Wait()
	})
	return r
}

// call sends a command, to which the agent replies with answer.
func (r *rig) call(answer func()) (*wire.Result, error) {
	go func() {
		if _, err := protocol.NewConn(r.agent).Read(); err == nil {
			go func() { _, _ = io.Copy(io.Discard, r.agent) }()
			answer()
		}
	}()
	return r.task.commit(&wire.Request{Command: "true"})
}

func (r *rig) say(frames ...[]byte) { _, _ = r.agent.Write(bytes.Join(frames, nil)) }

var (
	output    = frame(wire.KindOutput, wire.Output{ID: 1}, []byte("text"))
	result    = frame(wire.KindResult, wire.Result{ID: 1, Status: 3}, nil)
	badAgents = map[string][]byte{
		"garbage":          []byte("Welcome to this host!\n"),
		"a huge length":    {protocol.Version, byte(wire.KindOutput), 0, 0, 0, 0, 3, 0, 0, 0},
		"a stray answer":   frame(wire.KindResult, wire.Result{ID: 2}, nil),
		"stray output":     frame(wire.KindOutput, wire.Output{ID: 0}, []byte("text")),
		"a request":        frame(wire.KindRequest, wire.Request{Command: "true"}, nil),
		"a second hello":   hello,
		"a wrong type":     frame(wire.KindResult, map[string]any{"id": "one"}, nil),
		"no exit status":   frame(wire.KindResult, wire.Result{ID: 1, Status: -9}, nil),
		"a body too large": frame(wire.KindResult, wire.Result{ID: 1, Error: strings.Repeat("x", wire.MaxFrame)}, nil),
	}
)

func TestABadFrameEndsTheLinkAtOnce(t *testing.T) {
	for name, bad := range badAgents {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, true)
			_, err := r.call(func() { r.say(bad) })
			assert.ErrorContains(t, err, "the agent broke the protocol")
			assert.NotErrorIs(t, err, errUnsent)
			assert.ErrorIs(t, <-r.ended, protocol.ErrRefused)
		})
	}
}

func TestOutputThatNobodyTakesIsBounded(t *testing.T) {
	r := newRig(t, true)
	go func() {
		_, _ = protocol.NewConn(r.agent).Read()
		r.say(bytes.Repeat(output, wire.Window+1))
	}()
	_, err := r.link.send(&wire.Request{Command: "yes"})
	require.NoError(t, err)
	assert.ErrorContains(t, <-r.ended, "more output than there is room for")
}

func TestNotesAreCappedAndCannotSpeakForOthers(t *testing.T) {
	r := newRig(t, true)
	cold := frame(protocol.KindNote, protocol.Note{Kind: protocol.NoteCold, Host: "other", Reason: "\x1b[2J" + strings.Repeat("x", 5000)}, nil)
	route := frame(protocol.KindNote, protocol.Note{Kind: protocol.NoteRoute, Host: "other", Route: protocol.RouteLink}, nil)
	_, err := r.call(func() { r.say(route, bytes.Repeat(cold, 10*notesPerRequest), result) })
	require.NoError(t, err)
	require.Len(t, r.notes, notesPerRequest)
	assert.Equal(t, protocol.NoteCold, r.notes[0].Kind)
	assert.Empty(t, r.notes[0].Host)
	assert.NotContains(t, r.notes[0].Reason, "\x1b")
	assert.Less(t, len(r.notes[0].Reason), 2*maxReason)
}

func TestASilentAgentIsGivenUpOnlyIfItsHostAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := newRig(t, true).call(func() {})
		assert.EqualError(t, err, errStuck.Error())
		assert.Less(t, time.Since(began), 20*time.Second)

		slow := newRig(t, false)
		got, err := slow.call(func() {
			time.Sleep(time.Hour)
			slow.say(result)
		})
		require.NoError(t, err)
		assert.Equal(t, 3, got.Status)

		busy := newRig(t, true)
		_, err = busy.call(func() {
			for range 3600 {
				time.Sleep(wire.HeartbeatInterval)
				busy.say(frame(protocol.KindWait, nil, nil))
			}
			busy.say(result)
		})
		assert.NoError(t, err)
	})
}

func TestALinkThatDiedUnseenIsFoundOutBeforeTheCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		time.Sleep(2 * pingAfter)
		_, err := r.call(func() { _ = r.agent.Close() })
		assert.ErrorIs(t, err, errUnsent)
		assert.Zero(t, r.link.calls)
	})
}

func TestAnIdleLinkClosesOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		time.Sleep(time.Second)
		_, err := r.call(func() { r.say(result) })
		require.NoError(t, err)
		used := time.Now()
		assert.ErrorIs(t, <-r.ended, errUnsent)
		assert.Equal(t, time.Minute, time.Since(used))
		_, err = r.link.send(new(wire.Request))
		assert.ErrorIs(t, err, errUnsent)
	})
}

// Whatever an agent sends, its task ends, with no more output than was sent and with clean words.
func FuzzAgent(f *testing.F) {
	f.Add(bytes.Join([][]byte{output, frame(protocol.KindNote, protocol.Note{Kind: protocol.NoteCold, Reason: "why"}, nil), result}, nil))
	f.Add(bytes.Repeat(output, 2*wire.Window))
	for _, bad := range badAgents {
		f.Add(bad[:min(len(bad), 1000)])
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		r := newRig(t, true)
		got, err := r.call(func() {
			r.say(sent)
			_ = r.agent.Close()
		})
		<-r.ended
		require.NotErrorIs(t, err, errUnsent, "a request that was sent could be sent again")
		assert.LessOrEqual(t, r.printed.Len(), len(sent))
		var words string
		if err != nil {
			words = err.Error()
		} else {
			words = got.Error
			assert.True(t, got.Status >= 0 && got.Status <= 255 && got.Mode <= 0o777, "%+v", got)
		}
		for _, note := range r.notes {
			words += note.Code + note.Reason
		}
		assert.False(t, strings.ContainsFunc(words, func(c rune) bool { return c < ' ' }), "%q", words)
	})
}
