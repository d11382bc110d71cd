package controller

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"sync"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/dial"
	"turbod/protocol/settings"
)

const maxOffers = 64 // that may wait; a controller makes at most 32 for each play

// An offer asks a daemon to get a worker ready for a task to come. Nothing of its payload runs.
type offer struct {
	protocol.Call
	payload []byte
}

// send reports whether it is worth warming more modules of the same collection. Any failure is
// left for the task to meet and explain. The daemon must see a caller like a task, so a client calls.
func (o offer) send(ctx context.Context) (more bool) {
	client, err := dial.FindClient()
	calls, invalid := settings.Parse(o.Env)
	if err != nil || invalid != nil || !calls.WarmsAhead() {
		return false
	}
	program, argv := withFirstSignals(client, []string{client, "--turbod-offer", o.Python, o.Cwd, o.Run, o.Compiled})
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Env, cmd.Stdin = o.Env, bytes.NewReader(o.payload)
	return cmd.Run() == nil
}

// offers sends a controller's offers in turn, so that no SDK is imported twice at once, and so
// that the fork of Ansible that built them need not stay in memory meanwhile.
type offers struct {
	waiting chan offer
	stop    context.CancelFunc
	sender  sync.WaitGroup
}

func startOffers() *offers {
	ctx, cancel := context.WithCancel(context.Background())
	all := &offers{waiting: make(chan offer, maxOffers), stop: cancel}
	all.sender.Go(func() {
		for enough := map[string]bool{}; ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case o := <-all.waiting:
				if payload, err := ansiballz.Parse(o.payload); err == nil {
					siblings := fmt.Sprintf("%q", append([]string{payload.Collection(), o.Python}, o.Env...))
					enough[siblings] = enough[siblings] || !o.send(ctx)
				}
			}
		}
	})
	return all
}

// add takes a frame of protocol.KindCall. One that finds no room costs its task a warm-up.
func (all *offers) add(frame protocol.Frame) {
	o := offer{payload: frame.Data}
	if frame.Decode(&o.Call) == nil {
		select {
		case all.waiting <- o:
		default:
		}
	}
}

func (all *offers) close() {
	all.stop()
	all.sender.Wait()
}
