package ansiballz

import "bytes"

// UpcomingPrefix starts a comment that the hook adds to a payload for a remote host. A module's
// dotted name, a space and its zip follow. Python, and a daemon of an older release, pass over it.
const UpcomingPrefix = "#turbod-upcoming "

const maxUpcoming = 8

// Upcoming is the code of a module that a later task is expected to run in the same way.
type Upcoming struct {
	FQN string
	Zip []byte // base64
}

func (p *Payload) takeUpcoming(comment []byte) {
	rest, marked := bytes.CutPrefix(comment, []byte(UpcomingPrefix))
	if !marked || len(p.Upcoming) == maxUpcoming {
		return
	}
	if fqn, zip, _ := bytes.Cut(rest, []byte(" ")); len(zip) > 0 && validFQN(string(fqn)) {
		p.Upcoming = append(p.Upcoming, Upcoming{string(fqn), zip})
	}
}

// For returns a payload of p's kind for next, with none of p's arguments or secrets.
func (p *Payload) For(next Upcoming) *Payload {
	return &Payload{FQN: next.FQN, Zip: next.Zip, Profile: p.Profile, Params: []byte("{}")}
}
