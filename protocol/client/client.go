// Package client is the caller's side of one call: it reaches a daemon, gets its offer of a worker,
// commits, and waits for the exit.
package client

import (
	"errors"
	"fmt"
	"os"
	"time"

	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/rundir"
)

// maxAttempts bounds how often we find a daemon just as it leaves. Each loss
// takes a round trip to a daemon that is about to give up its socket.
const maxAttempts = 20

// ErrCancelled means that the call must not run at all, not even cold.
var ErrCancelled = errors.New("cancelled")

// A Committed call is running. Frames written to it reach the module, and the end of this process kills the module.
type Committed struct {
	*protocol.Conn
	Offer protocol.Offer
}

// Negotiate gets a daemon's offer and calls commit on it, or says why the call
// must run cold, in which case nothing has run.
func Negotiate(place rundir.Place, how dial.Start, call protocol.Call, payload []byte, commit func(*protocol.Conn) error) (*Committed, error) {
	if len(payload) > protocol.MaxData {
		return nil, protocol.Coded(protocol.CodeTooLarge, fmt.Errorf("the payload has %d bytes, over the limit of %d MiB", len(payload), protocol.MaxData>>20))
	}
	var err error
	ownOnly := false // the shared daemon is of another build
	for range maxAttempts {
		var socket *dial.Connection
		if err = nil; !ownOnly {
			socket, err = dial.Shared(place)
		}
		shared := socket != nil
		if !shared && err == nil {
			socket, err = dial.Dial(place, how)
		}
		if err == nil {
			conn := protocol.NewConn(socket)
			var offer protocol.Offer
			if err = ask(socket, conn, call, payload, &offer); err == nil {
				if err = commit(conn); err == nil {
					return &Committed{conn, offer}, nil
				}
				err = fmt.Errorf("%w: %w", dial.ErrRetry, err) // the commit was never delivered
			}
			_ = socket.Close()
		}
		if shared && protocol.CodeOf(err) == protocol.CodeOtherBuild {
			ownOnly = true
		} else if !errors.Is(err, dial.ErrRetry) {
			return nil, err
		}
	}
	return nil, protocol.Coded(protocol.CodeDaemonLeaving, err)
}

// ask sends the call and waits for an offer.
func ask(socket *dial.Connection, conn *protocol.Conn, call protocol.Call, payload []byte, offer *protocol.Offer) error {
	defer socket.Answered()
	_ = socket.SetDeadline(time.Now().Add(protocol.Patience))
	// After any other failure to write, the daemon's reason may be waiting to be read.
	if err := conn.Write(protocol.KindCall, call, payload); errors.Is(err, protocol.ErrRefused) {
		return err
	}
	for {
		frame, err := conn.Read()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return protocol.Coded(protocol.CodeDaemonSilent, fmt.Errorf("the daemon has not answered for %s", protocol.Patience))
		case errors.Is(err, protocol.ErrRefused):
			return err
		case err != nil:
			return fmt.Errorf("%w: %w", dial.ErrRetry, err)
		case frame.Kind == protocol.KindOffer:
			_ = frame.Decode(offer) // it may be empty
			return socket.SetDeadline(time.Time{})
		case frame.Kind == protocol.KindExit:
			var exit protocol.Exit
			_ = frame.Decode(&exit) // cancelled is cancelled, whatever the words
			return fmt.Errorf("%w: %s", ErrCancelled, exit.Error)
		case frame.Kind == protocol.KindDecline:
			return declined(frame)
		}
		_ = socket.SetDeadline(time.Now().Add(protocol.Patience))
	}
}

func declined(frame protocol.Frame) error {
	var decline protocol.Decline
	if err := frame.Decode(&decline); err != nil {
		return err
	}
	if decline.Retry {
		return fmt.Errorf("%w: %s", dial.ErrRetry, decline.Reason)
	}
	return protocol.Coded(decline.Code, errors.New(decline.Reason))
}

// Await returns how the module ended. An error means that the daemon could not start it after all,
// which is the only way back to cold from here.
func (c *Committed) Await() (exit protocol.Exit, whyCold error) {
	for {
		frame, err := c.Read()
		if err == nil && frame.Kind == protocol.KindExit {
			err = frame.Decode(&exit)
		}
		switch {
		case err != nil:
			exit.Error = fmt.Sprintf("lost the daemon while the module ran (%v); the outcome is unknown, and the module was not run again", err)
			return exit, nil
		case frame.Kind == protocol.KindExit:
			return exit, nil
		case frame.Kind == protocol.KindDecline:
			return exit, declined(frame)
		}
	}
}
