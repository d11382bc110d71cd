package protocol

import "time"

// An Activity is something on which a run spends its time.
type Activity int

// The numbers are the wire format.
const (
	Work       Activity = iota // a task runs, and may be waiting; or Ansible prepares one
	HostWait                   // a task waits for its host
	Pause                      // a task or a prompt waits for the clock or the user
	WarmUpWait                 // a task's call waits for a warm-up, within its HostWait
	Activities                 // how many there are
)

// A Moment is when an activity begins or ends: microseconds of CLOCK_MONOTONIC, then two bits for
// the activity and one that is set for an end. So moments sort by their time.
type Moment int64

// Begins returns the moment at which a begins.
func Begins(a Activity, at time.Duration) Moment { return Moment(at.Microseconds()<<3 | int64(a)<<1) }

// Ends returns the moment at which a ends.
func Ends(a Activity, at time.Duration) Moment { return Begins(a, at) | 1 }

// Time is the clock's reading.
func (m Moment) Time() time.Duration { return time.Duration(m>>3) * time.Microsecond }

// Activity is what begins or ends.
func (m Moment) Activity() Activity { return Activity(m >> 1 & 3) }

// Change is 1 for a beginning, and -1 for an end.
func (m Moment) Change() int { return 1 - 2*int(m&1) }
