package link

import (
	"errors"

	"turbod/link/wire"
	"turbod/protocol"
	"turbod/protocol/conflict"
)

// stepAside gets the links out of the way of what a task is about to do; see wire.Aside.
func (t *task) stepAside(frame protocol.Frame) error {
	defer t.sendHeartbeats(nil)()
	var want wire.Aside
	if err := frame.Decode(&want); err != nil {
		return err
	}
	m, h := t.manager, t.manager.host(want.Key)
	m.endLoggedOut(want.Host)
	m.endOtherLinks(h, want.Container)
	inTheWay, err := t.askAgent(h, want, frame.Data)
	if err != nil {
		return err
	}
	h.mu.Lock()
	if inTheWay {
		m.clearHost(h, want.Host)
		if h.linkBlockers++; !want.Async {
			t.onLeaving(h, func() { h.linkBlockers-- })
		}
	} else if !want.Warm {
		h.builtins++
		t.onLeaving(h, func() {
			if h.builtins--; h.carrier != nil {
				h.carrier.used(m, h)
			}
		})
		if h.carrier != nil {
			h.carrier.freeSession(m, h)
		}
	}
	h.mu.Unlock()
	return t.Write(wire.KindResult, wire.Result{InTheWay: inTheWay}, nil)
}

func (t *task) onLeaving(h *host, undo func()) {
	t.leaving = append(t.leaving, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		undo()
	})
}

// askAgent has the host's daemons make way, and reports whether the agent must too.
func (t *task) askAgent(h *host, want wire.Aside, work []byte) (inTheWay bool, err error) {
	if len(work) == 0 {
		return false, nil
	}
	open := t.manager.linksWhere(func(l *link) bool { return l.config.host == h && l.takesRequests() })
	if len(open) > 0 {
		t.link = open[0]
	} else if !conflict.MayUnmount(work) || t.take(wire.Attach{Key: want.Key, Host: want.Host, Container: want.Container}) != nil {
		return false, nil // only for a mount is it worth a new link, to find the daemons of an earlier one
	}
	result, err := t.exchange(&wire.Request{MakeWay: string(work), Warm: want.Warm})
	if errors.Is(err, errTaskGone) {
		return false, err
	}
	return err == nil && result.InTheWay, nil
}

// clearHost ends all that turbod runs on h's machine, for whichever login.
func (m *Manager) clearHost(h *host, name string) {
	endNow(m.linksWhere(func(l *link) bool {
		return l.config.host == h || l.config.name == name || (h.carrier != nil && l.config.route.machine == h.carrier.route().machine)
	}), wire.EndEverything)
}
