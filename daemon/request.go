package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"turbod/daemon/caller"
	"turbod/daemon/pool"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/inherit"
	"turbod/protocol/listen"
	"turbod/protocol/settings"
)

// A peer is the other end of one connection.
type peer struct {
	*protocol.Conn
	socket   *net.UnixConn
	pid      int
	reserved int64 // its share of the daemon's inFlight
	ahead    bool  // no task waits for its call, so a refusal is not worth logging
}

// accept only hands connections over, so nothing that one of them does can delay another.
func (d *daemon) accept(from net.Listener, allowRoot bool, serve func(*peer, protocol.Frame)) {
	for conn := range listen.Connections(from) {
		// Nobody waits for this goroutine: an admitted call has a hold, and anything
		// else may be cut short by the exit.
		go func() {
			p := &peer{Conn: protocol.NewConn(conn), socket: conn.(*net.UnixConn)}
			if frame, err := d.readRequest(p, allowRoot); err == nil {
				serve(p, frame)
			} else if errors.Is(err, protocol.ErrRefused) {
				d.decline(p, "", err)
			}
			d.connections.Add(-1)
			d.inFlight.Add(-p.reserved)
			_ = conn.Close()
		}()
	}
}

// readRequest first checks who is connected.
func (d *daemon) readRequest(p *peer, allowRoot bool) (protocol.Frame, error) {
	// Ops requests get in whatever the load: they are how an operator ends it.
	if d.connections.Add(1) > maxConnections && !allowRoot {
		return protocol.Frame{}, protocol.Coded(protocol.CodeOverloaded, protocol.Refuse("the daemon has %d connections already", maxConnections))
	}
	uid, pid, err := protocol.PeerOf(p.socket)
	if err != nil {
		return protocol.Frame{}, err
	}
	if uid != os.Geteuid() && (uid != 0 || !allowRoot) {
		return protocol.Frame{}, protocol.Coded(protocol.CodeCallerIdentity, protocol.Refuse("this daemon serves uid %d, not %d", os.Geteuid(), uid))
	}
	p.pid = pid
	p.Reserve = func(size int) error {
		if p.reserved += int64(size); d.inFlight.Add(int64(size)) > maxInFlight && size > smallFrame {
			return protocol.Coded(protocol.CodeOverloaded, fmt.Errorf("the daemon holds %d MiB of requests already", maxInFlight>>20))
		}
		return nil
	}
	_ = p.socket.SetReadDeadline(time.Now().Add(requestTimeout))
	frame, err := p.Read()
	_ = p.socket.SetReadDeadline(time.Time{})
	p.Reserve = protocol.AtMost(smallFrame) // only a request may be large
	return frame, err
}

// decline tells the client that nothing ran. If this daemon is leaving, that may
// be the very cause, so the client is told to try its successor.
func (d *daemon) decline(p *peer, module string, why error) {
	answer := protocol.Decline{Reason: why.Error(), Code: protocol.CodeOf(why)}
	if !errors.Is(why, protocol.ErrRefused) {
		d.checkPlace()
		answer.Retry = d.serving.Err() != nil || errors.Is(why, errDraining)
	}
	if answer.Retry {
		<-d.socketClosed // or a quick client could spend all of its tries on us
	} else if !p.ahead {
		d.journal.add(protocol.Event{Kind: protocol.EventDecline, Module: module, Reason: answer.Reason, Code: answer.Code})
	}
	_ = p.socket.SetWriteDeadline(time.Now().Add(protocol.Patience))
	_ = p.Write(protocol.KindDecline, answer, nil)
}

// checkCall checks that a call is one that this daemon can run just as the client
// would. It fills in req as far as it gets.
func (d *daemon) checkCall(p *peer, frame protocol.Frame, req *pool.Request) error {
	if frame.Kind != protocol.KindCall {
		return protocol.Refuse("a frame of kind %d is not a call", frame.Kind)
	}
	call := &req.Call
	if err := frame.Decode(call); err != nil {
		return err
	}
	p.ahead, call.Umask = call.Ahead, call.Umask&0o777
	if !filepath.IsAbs(call.Compiled) {
		call.Compiled = ""
	}
	if d.replaced() {
		d.drain("its binary was replaced")
		return errDraining
	}
	if call.Build != protocol.Build() {
		if d.Spawned && d.Place.Session != inherit.Session() { // its socket is that build's, so it can serve nobody
			time.AfterFunc(otherBuildStay, func() { d.drain("a client of another build started it") })
		}
		return protocol.Coded(protocol.CodeOtherBuild, fmt.Errorf("the client is build %.64s and the daemon is build %s", call.Build, protocol.Build()))
	}
	payload, err := ansiballz.Parse(frame.Data)
	if err != nil {
		return protocol.Coded(protocol.CodeUnknownWrapper, err)
	}
	req.Payload = payload
	if payload.Collection() != d.Place.Collection {
		return fmt.Errorf("this daemon serves %s, not %s", d.Place.Collection, payload.Collection())
	}
	if !filepath.IsAbs(call.Python) {
		return errors.New("the interpreter's path is not absolute")
	}
	if req.Settings, err = settings.Parse(call.Env); err != nil {
		return err
	}
	// The controller's own tasks bring its cache. Beside Ansible's forks, their Pythons cost little,
	// as do those of a container, which is seldom on another machine and never keeps them past the run.
	req.KeepAll = req.Settings.Strict || req.Settings.TTL != nil || d.TTLIsSet || req.Compiled != "" || req.InContainer
	if req.Settings.Mode == settings.Off {
		return settings.ErrOff
	}

	if p.pid == 0 { // it has no number in ours
		return callerDiffers("PID namespace")
	}
	req.Caller, err = caller.Inspect(p.pid, call.Cwd)
	if req.Caller != nil {
		if differences := req.Caller.Privileges.Differences(d.privileges); len(differences) > 0 {
			return callerDiffers(differences...)
		}
	}
	if err != nil {
		return fmt.Errorf("inspect the caller: %w", err)
	}
	return nil
}

func callerDiffers(traits ...string) error {
	return protocol.Coded(protocol.CodeCallerIdentity, fmt.Errorf("the caller differs from the daemon in its %s", strings.Join(traits, ", ")))
}
