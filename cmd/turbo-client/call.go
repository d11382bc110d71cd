package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// maxAttempts bounds how often we find a daemon just as it leaves. Each loss
// takes a round trip to a daemon that is about to give up its socket.
const maxAttempts = 20

// errCancelled means that the call must not run at all, not even cold.
var errCancelled = errors.New("cancelled")

// negotiate commits the call to a daemon, or says why it must run cold, in
// which case nothing has run.
func negotiate(place rundir.Place, set settings.Settings, call protocol.Call, payload []byte) (*protocol.Conn, error) {
	if len(payload) > protocol.MaxData {
		return nil, fmt.Errorf("the payload has %d bytes, over the limit of %d MiB", len(payload), protocol.MaxData>>20)
	}
	signals := catchSignals()
	var err error
	for range maxAttempts {
		var socket *dial.Connection
		if socket, err = dial.Dial(place, set.TTLOr(settings.DefaultTTL)); err == nil {
			conn := protocol.NewConn(socket)
			if err = ask(socket, conn, call, payload); err == nil {
				if err = signals.commit(conn); err == nil {
					return conn, nil
				}
				err = fmt.Errorf("%w: %w", dial.ErrRetry, err) // the commit was never delivered
			}
			_ = socket.Close()
		}
		if !errors.Is(err, dial.ErrRetry) {
			break
		}
	}
	return nil, err
}

// ask sends the call and waits for an offer.
func ask(socket *dial.Connection, conn *protocol.Conn, call protocol.Call, payload []byte) error {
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
			return fmt.Errorf("the daemon has not answered for %s", protocol.Patience)
		case errors.Is(err, protocol.ErrRefused):
			return err
		case err != nil:
			return fmt.Errorf("%w: %w", dial.ErrRetry, err)
		case frame.Kind == protocol.KindOffer:
			return socket.SetDeadline(time.Time{})
		case frame.Kind == protocol.KindExit:
			var exit protocol.Exit
			_ = frame.Decode(&exit) // cancelled is cancelled, whatever the words
			return fmt.Errorf("%w: %s", errCancelled, exit.Error)
		case frame.Kind == protocol.KindDecline:
			var decline protocol.Decline
			if err := frame.Decode(&decline); err != nil {
				return err
			}
			if decline.Retry {
				return fmt.Errorf("%w: %s", dial.ErrRetry, decline.Reason)
			}
			return errors.New(decline.Reason)
		}
		_ = socket.SetDeadline(time.Now().Add(protocol.Patience))
	}
}

// await returns how a committed call ended. There is no way back to cold from here.
func await(conn *protocol.Conn) protocol.Exit {
	exit, err := relay(conn)
	if err != nil {
		exit.Error = fmt.Sprintf("lost the daemon while the module ran (%v); the outcome is unknown, and the module was not run again", err)
	}
	return exit
}

func relay(conn *protocol.Conn) (exit protocol.Exit, err error) {
	for {
		frame, err := conn.Read()
		if err != nil {
			return exit, err
		}
		// A reader that has gone loses the output, as it would with Python,
		// but the module still runs to its end.
		switch frame.Kind {
		case protocol.KindStdout:
			_, _ = stdout.Write(frame.Data)
		case protocol.KindStderr:
			_, _ = stderr.Write(frame.Data)
		case protocol.KindExit:
			err = frame.Decode(&exit)
			return exit, err
		}
	}
}
