//go:build linux

package dial

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"turbod/protocol"
)

const (
	failureAge = 5 * time.Second // how long a failed start stops others from trying
	// secondCallAge is how long a session's first call is remembered.
	secondCallAge = 10 * time.Minute
	// So many new sessions within churnAge suggest that each call comes in a new one, as under "su -l".
	churnSessions = 2
	churnAge      = time.Minute
	maxHistory    = 16
)

// A history is kept in the start lock's file. It has the latest sessions that wanted a daemon.
type history []attempt

type attempt struct {
	Session string    `json:"session"`
	At      time.Time `json:"at"`
	Daemon  string    `json:"daemon,omitempty"` // the program that then failed to start
	Failure string    `json:"failure,omitempty"`
}

func readHistory(lock *os.File) (h history) {
	_ = json.NewDecoder(io.NewSectionReader(lock, 0, 64<<10)).Decode(&h) // another build's says nothing
	return h
}

// note replaces the session's last attempt.
func (h history) note(lock *os.File, latest attempt) {
	others := slices.DeleteFunc(slices.Clone(h), func(a attempt) bool { return a.Session == latest.Session })
	text, _ := json.Marshal(append(others[max(0, len(others)+1-maxHistory):], latest))
	if lock.Truncate(0) == nil {
		_, _ = lock.WriteAt(text, 0)
	}
}

// recentFailure makes a broken daemon cost one try in a while, and not one for every task.
func (h history) recentFailure(session, daemon string) error {
	for _, a := range h {
		if a.Session == session && a.Daemon == daemon && time.Since(a.At).Abs() < failureAge {
			return errors.New(a.Failure)
		}
	}
	return nil
}

// tooSoon returns why a daemon would probably serve no second call, or nil.
func (h history) tooSoon(session string, guest bool) error {
	others := 0
	for _, a := range h {
		if age := time.Since(a.At).Abs(); a.Session == session && age < secondCallAge {
			return nil
		} else if age < churnAge {
			others++
		}
	}
	switch {
	case guest:
		return protocol.Coded(protocol.CodeFirstCall, errors.New("a become user gets a daemon with their second call"))
	case others >= churnSessions:
		return protocol.Coded(protocol.CodeFirstCall, errors.New("calls keep coming in new login sessions, and one gets a daemon with its second call"))
	}
	return nil
}
