package report

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"turbod/protocol"
)

// A span is in seconds from the controller's start.
type span struct {
	protocol.Activity
	from, to int
}

const start = time.Hour

func second(n int) time.Duration { return start + time.Duration(n)*time.Second }

func (s span) note() protocol.Note {
	moments := []protocol.Moment{protocol.Begins(s.Activity, second(s.from)), protocol.Ends(s.Activity, second(s.to))}
	return protocol.Note{Kind: protocol.NoteMoments, Moments: moments}
}

func lasted(seconds int) protocol.Note {
	note := span{to: seconds}.note()
	note.Kind = protocol.NoteLasted
	return note
}

func TestTimeIsDividedOnceHoweverManyTasksRun(t *testing.T) {
	const work, host, pause, warmUp = protocol.Work, protocol.HostWait, protocol.Pause, protocol.WarmUpWait
	for name, c := range map[string]struct {
		spans []span
		want  []float64 // in Ansible, hosts, pauses, warm-ups
	}{
		"no task":                  {nil, []float64{10, 0, 0, 0}},
		"one task":                 {[]span{{work, 1, 9}, {host, 2, 8}, {warmUp, 3, 5}}, []float64{4, 4, 0, 2}},
		"two wait side by side":    {[]span{{work, 1, 9}, {host, 2, 8}, {work, 1, 9}, {host, 2, 8}}, []float64{4, 6, 0, 0}},
		"one waits and one works":  {[]span{{work, 1, 9}, {host, 2, 8}, {work, 1, 5}}, []float64{7, 3, 0, 0}},
		"one of two needs warming": {[]span{{work, 0, 8}, {host, 0, 8}, {work, 0, 8}, {host, 0, 8}, {warmUp, 0, 4}}, []float64{2, 6, 0, 2}},
		"a warm-up holds up none":  {[]span{{work, 0, 4}, {host, 0, 4}, {warmUp, 0, 4}, {work, 0, 4}}, []float64{10, 0, 0, 0}},
		"a pause and a prompt":     {[]span{{pause, 1, 2}, {work, 3, 6}, {pause, 3, 6}}, []float64{6, 0, 4, 0}},
		"a fork is killed":         {[]span{{work, 1, 5}, {host, 2, 99}}, []float64{7, 3, 0, 0}},
	} {
		var line Timeline
		rand.Shuffle(len(c.spans), func(i, j int) { c.spans[i], c.spans[j] = c.spans[j], c.spans[i] })
		line.Take(lasted(10))
		for _, s := range c.spans {
			assert.True(t, line.Take(s.note()))
		}
		note, _ := line.Finish()
		assert.Equal(t, c.want, note.Times, name)
	}
}

func TestALongRunTakesBoundedMemory(t *testing.T) {
	var line Timeline
	for i := range maxMoments {
		line.Take(span{protocol.HostWait, 3*i + 1, 3*i + 2}.note())
		line.Take(span{protocol.Work, 3 * i, 3*i + 3}.note())
	}
	assert.Less(t, cap(line.pending), 2*maxMoments)
	line.Take(lasted(3 * maxMoments))
	note, _ := line.Finish()
	assert.Equal(t, []float64{2 * maxMoments, maxMoments, 0, 0}, note.Times)
}

func TestTimesThatWereNotAllMeasuredAreLeftOut(t *testing.T) {
	var killed, mitogen Timeline
	killed.Take(span{protocol.Work, 1, 2}.note())
	mitogen.Take(lasted(10))
	assert.False(t, mitogen.Take(protocol.Note{Kind: protocol.NoteBypassed, Code: protocol.CodeMitogen}))
	for _, line := range []*Timeline{&killed, &mitogen} {
		_, measured := line.Finish()
		assert.False(t, measured)
	}
}
